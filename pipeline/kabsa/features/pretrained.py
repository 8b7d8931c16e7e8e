"""The step that downloads and validates an encoder, and writes its tokenizer and revision."""

import zipfile
from pathlib import Path

from huggingface_hub import snapshot_download
from safetensors import SafetensorError, safe_open

from kabsa.config.paths import MANIFEST_FILE, TOKENIZER_FILE
from kabsa.config.settings import EncoderSettings
from kabsa.features.glove import read_glove
from kabsa.utils.errors import KabsaError, format_one_line
from kabsa.utils.files import read_json, write_json

CONFIG_PATTERNS = ["*.json", "vocab.txt", "merges.txt", "*.model"]
WEIGHT_PATTERNS = ["model*.safetensors", "pytorch_model*.bin"]
WEIGHT_FILES = ["model.safetensors", "pytorch_model.bin"]  # in transformers' order of preference
PICKLE_SIGNATURE = b"\x80"  # the first byte of a file in torch's pre-1.6 format


def locate_encoder(name: str | Path, revision: str | None) -> Path:
    """Return a local path unchanged, or the directory of a Hub model in the Hugging Face cache."""
    if isinstance(name, Path):
        return name
    try:
        for pattern in WEIGHT_PATTERNS:
            patterns = [*CONFIG_PATTERNS, pattern]
            directory = Path(snapshot_download(name, revision=revision, allow_patterns=patterns))
            if any(directory.glob(pattern)):
                break
        return directory
    except Exception as error:  # the client's errors have no common base class
        raise KabsaError(
            f"Could not fetch the encoder {name} from Hugging Face: {format_one_line(error)}. "
            "Check encoder.name, encoder.revision and the network, or name a directory."
        ) from error


def fetch_encoder(settings: EncoderSettings, tokenizer: Path, revision: Path) -> None:
    path = locate_encoder(settings.name, settings.revision)
    if path.is_file():
        tokenizer_json = read_glove(path)[0].to_str()
    elif (path / MANIFEST_FILE).is_file():
        tokenizer_json = (path / TOKENIZER_FILE).read_text(encoding="utf-8")
    else:
        weight_files = _list_weight_files(path)
        if not weight_files or not (path / "config.json").is_file():
            raise KabsaError(
                f"The encoder {settings.name} lacks config.json or its weights. Load it with "
                "transformers, call save_pretrained(), and set encoder.name to that directory."
            )
        for weight_file in weight_files:
            _validate_weight_file(weight_file)
        tokenizer_json = _serialize_tokenizer(settings.name, path)
    tokenizer.write_text(tokenizer_json, encoding="utf-8")
    write_json(revision, None if isinstance(settings.name, Path) else path.name)


def _list_weight_files(directory: Path) -> list[Path]:
    """Return the one file, or the shards, that transformers will load."""
    for name in WEIGHT_FILES:
        if (directory / name).is_file():
            return [directory / name]
        # A Hub download includes every JSON file, so also the index of the format it left out.
        index_path = directory / f"{name}.index.json"
        if index_path.is_file() and any(directory.glob(name.replace(".", "-*."))):
            try:
                shard_names = set(read_json(index_path)["weight_map"].values())
            except (ValueError, KeyError) as error:
                raise KabsaError(f"{index_path} is damaged ({error}). Copy it again.") from error
            return [directory / shard_name for shard_name in sorted(shard_names)]
    return []


def _validate_weight_file(path: Path) -> None:
    """Check the container from its header and size, without reading any tensor."""
    try:
        if path.suffix == ".safetensors":
            with safe_open(path, framework="numpy"):
                return
        with path.open("rb") as file:
            is_legacy_format = file.read(1) == PICKLE_SIGNATURE
        if is_legacy_format:
            raise KabsaError(
                f"{path} is in torch's pre-1.6 format, which torch cannot load safely. Set "
                "encoder.name or encoder.revision to a copy with model.safetensors. Or, if you "
                "trust the file, convert a local copy: "
                "torch.save(torch.load(path, map_location='cpu', weights_only=False), path)"
            )
        zipfile.ZipFile(path).close()
    except (SafetensorError, zipfile.BadZipFile, FileNotFoundError) as error:
        raise KabsaError(
            f"{path} is missing, truncated or not a weights file ({format_one_line(error)}). "
            "Download or copy it again. In a git clone, run `git lfs pull`."
        ) from error


def _serialize_tokenizer(name: str | Path, directory: Path) -> str:
    from transformers import AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(directory, trust_remote_code=False)
    except (ValueError, OSError, ImportError) as error:
        raise KabsaError(
            f"The tokenizer of {name} does not load: {format_one_line(error)}. Change encoder.name."
        ) from error
    backend = getattr(tokenizer, "backend_tokenizer", None)
    if backend is not None:
        backend.no_truncation()
        backend.no_padding()
    if backend is None or backend.encode("a").special_tokens_mask != [1, 0, 1]:
        raise KabsaError(
            f"{name} is not a BERT-like encoder: its tokenizer must return offsets and add one "
            "start token and one end token. Change encoder.name."
        )
    return backend.to_str()
