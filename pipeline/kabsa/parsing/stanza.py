"""Dependency trees from Stanza."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from more_itertools import chunked

from kabsa.config.settings import Device, Language
from kabsa.parsing.backend import Backend, Parse, require_library
from kabsa.parsing.stanza_checkpoint import accept_legacy_checkpoints
from kabsa.utils.device import Runtime
from kabsa.utils.errors import KabsaError, format_one_line

LANGUAGE_CODES = {"en": "en", "zh": "zh-hans"}
PROCESSORS = ("tokenize", "pos", "lemma", "depparse")
PROCESSOR_DEPENDENCIES = ("pretrain", "forward_charlm", "backward_charlm")
BATCH_SENTENCES = 256


class Stanza(Backend):
    """`model` is the name of a Stanza package, or a directory of files from Stanza's trainers.

    The directory contains pos.pt and depparse.pt, and whichever of lemma.pt, pretrain.pt,
    forward_charlm.pt and backward_charlm.pt those two were trained with.
    """

    accepts_device = True

    def __init__(
        self, language: Language, model: str | Path | None = None, device: Device = "auto"
    ) -> None:
        with require_library("stanza"):
            import stanza

        model = model or "default"
        load_pipeline = partial(
            stanza.Pipeline,
            LANGUAGE_CODES[language],
            processors=PROCESSORS,
            tokenize_pretokenized=True,
            verbose=False,
            device=Runtime.select(device).device,
        )
        try:
            with accept_legacy_checkpoints():
                if isinstance(model, Path):
                    with tempfile.TemporaryDirectory() as directory:
                        Path(directory, "resources.json").write_text("{}")  # a required index
                        self.pipeline = load_pipeline(dir=directory, **_build_path_options(model))
                else:
                    # Downloads only missing files. The default method refetches the index.
                    self.pipeline = load_pipeline(package=model, download_method="reuse_resources")
        except Exception as error:  # its downloaders and loaders have no narrower base class
            raise KabsaError(
                f"Stanza cannot load the model {model}: {format_one_line(error)}. "
                + _suggest_fix(language, model)
            ) from error

    def parse(self, sentences: Sequence[Sequence[str]]) -> Iterator[Parse]:
        for batch in chunked(sentences, BATCH_SENTENCES):
            for sentence in self.pipeline([list(words) for words in batch]).sentences:
                yield Parse(tuple(word.head - 1 for word in sentence.words))


def _build_path_options(model_directory: Path) -> dict[str, Any]:
    paths = {path.stem: str(path) for path in model_directory.glob("*.pt")}
    if missing_names := sorted({"pos", "depparse"} - paths.keys()):
        raise FileNotFoundError(f"it has no {missing_names[0]}.pt")
    options: dict[str, Any] = {
        "download_method": None,
        "allow_unknown_language": True,
        "lemma_use_identity": "lemma" not in paths,
    }
    for processor in paths.keys() & PROCESSORS:
        options[f"{processor}_model_path"] = paths[processor]
        for dependency in paths.keys() & PROCESSOR_DEPENDENCIES:
            options[f"{processor}_{dependency}_path"] = paths[dependency]
    return options


def _suggest_fix(language: Language, model: str | Path) -> str:
    if isinstance(model, Path):
        return "Set parse.model to a directory of files that Stanza's trainers wrote."
    download = f"stanza.download('{LANGUAGE_CODES[language]}', package='{model}')"
    return f'Check parse.model and the network. Install it: python -c "import stanza; {download}"'
