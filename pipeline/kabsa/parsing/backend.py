"""The parser interface. A back end is one subclass and one line in the registry."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar, NamedTuple

from kabsa.config.settings import Language
from kabsa.corpus.records import Edge
from kabsa.utils.errors import KabsaError


class Parse(NamedTuple):
    heads: tuple[int, ...]  # for each word, the index of its head, or NO_HEAD for the root
    amr: tuple[Edge, ...] = ()


class Backend:
    accepts_device: ClassVar[bool] = False  # if true, __init__ also takes the keyword `device`

    def __init__(self, language: Language, model: str | Path | None = None) -> None:
        """Load `model`, or the default model of `language`."""

    def parse(self, sentences: Sequence[Sequence[str]]) -> Iterator[Parse]:
        """Yield one parse for each sentence, in order, without retokenizing its words.

        No sentence is empty, and no word is empty or contains whitespace.
        """
        raise NotImplementedError

    def close(self) -> None:
        """Stop any process that the back end started."""


@contextmanager
def require_library(library: str) -> Iterator[None]:
    """Convert a failed import inside the block to a KabsaError with the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise KabsaError(
            f"parse.dependency: {library} needs a library that is missing ({error}). "
            f"Install it: python -m pip install {library}"
        ) from error
