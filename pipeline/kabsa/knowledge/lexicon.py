"""The step that converts a lexicon to a JSON mapping from word to polarity."""

import pkgutil
from collections.abc import Sequence
from pathlib import Path

from kabsa.utils.files import write_json


def extract_lexicon(reader: str, lexicon: Path, raw: Sequence[Path] = ()) -> None:
    """Call the function at the import path `reader` with `raw`, and omit neutral words."""
    polarities = pkgutil.resolve_name(reader)(*raw)
    rounded = {word: round(polarity, 3) for word, polarity in sorted(polarities.items())}
    write_json(lexicon, {word: polarity for word, polarity in rounded.items() if word and polarity})
