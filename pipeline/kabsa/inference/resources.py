"""Validate prediction options against a manifest, and read the files that they name."""

from collections.abc import Mapping
from pathlib import Path

from kabsa.config.prediction import PredictOptions
from kabsa.corpus.products import Products
from kabsa.knowledge.custom import read_lexicon, validate_lexicon
from kabsa.models.manifest import Manifest
from kabsa.utils.errors import KabsaError


def read_resources(
    options: PredictOptions,
    directory: Path,
    manifest: Manifest,
    products: Products,
    lexicon_entries: Mapping[str, float | str] | None = None,
) -> tuple[Products, Mapping[str, float] | None]:
    """Return the products and the user's lexicon. This imports no torch, so errors come early."""
    if options.aspects and manifest.whole_reviews:
        raise KabsaError(
            f"`aspects` is unsupported: {directory} labels whole reviews. Omit it, or use a model "
            "such as models/kemff_reviews."
        )
    if (options.lexicon or lexicon_entries is not None) and not manifest.reads_lexicon:
        raise KabsaError(
            f"`lexicon` is unsupported: {directory} has reads_lexicon=false. Use a kemff model "
            "trained with knowledge.lexicon set and train.hide_rate > 0, or a citsa model."
        )
    if options.products:
        products = products.join_table(options.products)
    if lexicon_entries is None:
        return products, read_lexicon(options.lexicon) if options.lexicon else None
    entries = enumerate(lexicon_entries.items(), start=1)
    return products, validate_lexicon((f"Lexicon entry {n}", *entry) for n, entry in entries)
