"""Load the encoder's tokenizer, without importing torch."""

from pathlib import Path

from tokenizers import Tokenizer

from kabsa.utils.errors import KabsaError


def load_tokenizer(path: Path) -> Tokenizer:
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # the library raises no more specific type
        raise KabsaError(f"{path} is damaged ({error}). Copy or build it again.") from error
    tokenizer.encode_special_tokens = True  # "</s>" in a review is ordinary text
    return tokenizer
