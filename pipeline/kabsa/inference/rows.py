"""Convert an input row to a scoring request, and its results to output rows."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, NotRequired, TypedDict

from more_itertools import constrained_batches

from kabsa.config.settings import Language
from kabsa.corpus.aspect_columns import locate_row_aspect
from kabsa.corpus.language import LANGUAGE_NAMES, is_foreign
from kabsa.corpus.mentions import MENTION_COLUMNS, locate_aspect
from kabsa.corpus.normalization import normalize_text
from kabsa.corpus.records import Span
from kabsa.tables.cells import describe_non_text, format_cell
from kabsa.utils.errors import KabsaError

MAX_TEXT_LENGTH = 100_000  # characters
MAX_ASPECT_LENGTH = 1_000
CHUNK_ROWS = 1024
CHUNK_CHARACTERS = 100_000

type Row = Mapping[str, Any]


class Request(NamedTuple):
    text: str
    spans: Sequence[Span] = ()  # empty: the model extracts them, or labels the whole review
    status: str = "ok"


class Result(NamedTuple):
    """The prediction for one mention or whole review, or the status of an unscored text."""

    status: str
    start: int | None = None
    end: int | None = None
    sentiment: str | None = None
    confidence: float | None = None
    evidence: str | None = None


class Prediction(TypedDict):
    """An output row. It also has the other keys of its input row."""

    text: str
    row: int
    aspect: str | None
    start: int | None
    end: int | None
    sentiment: str | None
    confidence: float | None
    evidence: NotRequired[str | None]
    status: str


def iter_chunks(rows: Iterable[Row]) -> Iterator[Sequence[Row]]:
    """Group rows into chunks of bounded size, so that memory use is constant."""

    def get_text_length(row: Row) -> int:
        return len(format_cell(row.get("text")))

    return constrained_batches(rows, CHUNK_CHARACTERS, CHUNK_ROWS, get_text_length, strict=False)


def validate_columns(columns: Collection[str], needs_aspects: bool) -> None:
    if "text" not in columns:
        raise KabsaError(
            f"There is no column text, only: {', '.join(map(str, columns))}. Rename one."
        )
    if needs_aspects and not any(name in columns for name in MENTION_COLUMNS):
        raise KabsaError(
            "This model scores aspects but does not find them. Use one that does, such as "
            "models/kemff_reviews (build it with: kabsa run results/kemff_reviews.json). Or name "
            "them, in a column aspect or with --aspect (in Python, aspects=[...])."
        )


def read_request(
    row: Row, language: Language | None, aspect_terms: Sequence[str] = (), can_extract: bool = True
) -> Request:
    """Return the spans to score in a row, or the status that says why it cannot be scored."""
    # The tokenizer rejects a lone surrogate. Its replacement has the same length.
    text = format_cell(row["text"]).encode(errors="replace").decode()
    if status := describe_non_text(row["text"]) or _describe_unreadable(text, language):
        return Request(text, status=status)
    try:
        spans = locate_row_aspect(text, row)
    except KabsaError as error:
        return Request(text, status=str(error))
    if any(end - start > MAX_ASPECT_LENGTH for start, end in spans):
        return Request(text, status=f"the aspect has over {MAX_ASPECT_LENGTH:,} characters")
    for term in () if spans else aspect_terms:
        with suppress(KabsaError):
            spans += locate_aspect(text, term, None, None)
    is_scorable = spans or (can_extract and not aspect_terms)
    return Request(text, sorted(set(spans)), "ok" if is_scorable else "no aspect")


def _describe_unreadable(text: str, language: Language | None) -> str | None:
    if not text.strip():
        return "empty text"
    if len(text) > MAX_TEXT_LENGTH:
        return f"the text has over {MAX_TEXT_LENGTH:,} characters"
    normalized_text = normalize_text(text).text
    if not normalized_text.strip():
        return "the text has only markup or unticked options"
    if language and is_foreign(normalized_text, language):
        return f"the text is not {LANGUAGE_NAMES[language]}, which the model reads"
    return None


class OutputLayout:
    """The output columns: the input's, followed by the prediction's."""

    def __init__(self, explain: bool, whole_reviews: bool) -> None:
        optional = ["evidence"] * explain
        self._added = ["row", *MENTION_COLUMNS, "sentiment", "confidence", *optional, "status"]
        self._replaced = () if whole_reviews else MENTION_COLUMNS

    def map_input_columns(self, columns: Collection[str]) -> dict[str, str]:
        """Return the output name of each input column that is carried through."""
        return {
            column: make_unique_name(column, columns) if column in self._added else column
            for column in columns
            if column not in self._replaced
        }

    def get_columns(self, input_columns: Collection[str]) -> list[str]:
        return [*self.map_input_columns(input_columns).values(), *self._added]

    def build_rows(self, index: int, row: Row, results: Sequence[Result]) -> list[dict[str, Any]]:
        cells = {name: row[column] for column, name in self.map_input_columns(row).items()}
        text = format_cell(row["text"])
        output_rows = []
        for result in results:
            if result.status != "ok":
                aspect = format_cell(row.get("aspect")) or None
            else:
                aspect = None if result.start is None else text[result.start : result.end]
            values = result._asdict() | {"row": index, "aspect": aspect}
            output_rows.append(cells | {name: values[name] for name in self._added})
        return output_rows


def make_unique_name(name: str, columns: Collection[str]) -> str:
    while name in columns:
        name = f"input_{name}"
    return name
