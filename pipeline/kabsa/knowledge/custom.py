"""Read a user's triples and lexicons, in kabsa's layout or as other projects publish them."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from kabsa.corpus.labels import normalize_label
from kabsa.knowledge.columns import open_table, parse_number, resolve_aliases
from kabsa.knowledge.matching import strip_emoji_modifiers
from kabsa.knowledge.triples import Triple, word
from kabsa.tables.cells import format_cell
from kabsa.tables.header import (
    Row,
    Table,
    normalize_column_name,
)
from kabsa.tables.reader import format_location
from kabsa.utils.errors import KabsaError

log = logging.getLogger(__name__)

TRIPLE_COLUMNS = ("head", "relation", "tail")
LEXICON_COLUMNS = ("word", "polarity")
# For each canonical column, the accepted header names in order of precedence.
TRIPLE_ALIASES = {
    "head": ("head", "subject", "source", "start", "from", "node1", "entity1", "arg1", "h"),
    "relation": ("relation", "predicate", "relationship", "rel", "edge", "type", "label", "r"),
    "tail": ("tail", "object", "target", "end", "to", "node2", "entity2", "arg2", "t"),
}
LEXICON_ALIASES = {
    "word": (
        *("word", "words", "term", "token", "phrase"),
        *("english word", "lemma", "concept", "emoji"),
    ),
    "polarity": (
        *("polarity", "sentiment", "label", "score", "sentiment score", "valence"),
        *("emotion", "category", "value", "weight", "rating"),
    ),
    "association": ("association", "flag", "value", "score"),  # NRC: 0 if the row does not apply
    "positive": ("positive",),
    "negative": ("negative",),
}
POLARITY_BY_LABEL = {"positive": 1.0, "negative": -1.0, "neutral": 0.0}
NON_POLAR_CATEGORIES = {
    *("anger", "anticipation", "disgust", "fear", "joy", "sadness", "surprise", "trust"),  # NRC
    *("uncertainty", "litigious", "constraining", "superfluous"),  # Loughran-McDonald
}
# Published lexicons list a few words with both signs, which a user cannot be asked to resolve.
MAX_PUBLISHED_CONFLICT_RATE = 0.05
MIN_HEAD_COUNT = 4
TOTAL_ROW_NAMES = {"total", "totals", "grand total", "sum", "合计", "总计"}
# A part of speech (SentiWords, SentiWS) or a wildcard (SentiStrength), which no text contains.
_WORD_SUFFIX = re.compile(r"(?<=\w)(?:#[anrsv](?:#\d+)?|\|[A-Z]+|\*)$")
_COMMON_RELATION = re.compile(
    r"/r/.+|_?(?:is_?a|part_?of|related_?to|similar_?to|used_?for|has_?property|at_?location"
    r"|synonym|antonym|hypernym|hyponym)",
    re.IGNORECASE,
)
_CONCEPTNET_NODE = re.compile(r"/c/(?P<language>[\w-]+)/(?P<term>[^/]+)(?:/.*)?")
CONCEPTNET_LANGUAGES = ("en", "zh")  # other languages have homographs, such as the French `pain`


class LexiconEntry(NamedTuple):
    location: str
    spelling: str
    polarity: float
    is_numeric: bool  # False for a label, which is not rescaled


def read_triples(path: Path) -> Iterator[Triple]:
    table, has_canonical_header = open_table(
        path, TRIPLE_COLUMNS, _resolve_triple_header, _infer_triple_columns
    )
    has_edge, heads, relations, tails = False, set(), set(), set()
    for row in table.rows:
        cells = [format_cell(row.values[column]).strip() for column in TRIPLE_COLUMNS]
        if not all(cells):
            raise _make_empty_cell_error(
                format_location(path, row.line), TRIPLE_COLUMNS[cells.index("")]
            )
        if triple := _parse_triple(*cells):
            has_edge |= triple[0] != triple[2]
            heads.add(triple[0])
            relations.add(triple[1])
            tails.add(triple[2])
            yield triple
    if not has_edge:
        raise KabsaError(f"{path} has no triples. Add rows such as: tasty,similar_to,delicious")
    # A small graph may have one head, with several relations.
    entity_count = min(len(tails), max(len(heads), MIN_HEAD_COUNT))
    if not has_canonical_header and len(relations) > 2 * entity_count:
        raise KabsaError(
            f"{path} has {len(relations):,} distinct relations, but {len(heads):,} heads and "
            f"{len(tails):,} tails, so its columns may be in another order. Name them in a "
            "header: head, relation, tail."
        )


def _parse_triple(head: str, relation: str, tail: str) -> Triple | None:
    """Return None for an edge to a URL, to another language, or to punctuation."""
    if head.startswith("/c/") or relation.startswith("/r/"):
        nodes = map(_CONCEPTNET_NODE.fullmatch, (head, tail))
        terms = [n["term"] for n in nodes if n and n["language"] in CONCEPTNET_LANGUAGES]
        if len(terms) < 2:
            return None
        (head, tail), relation = terms, relation.removeprefix("/r/")
    triple = _normalize_entity(head), word(relation), _normalize_entity(tail)
    return triple if all(triple) else None


def _resolve_triple_header(cells: Sequence[Any]) -> list[str] | None:
    columns = resolve_aliases(cells, TRIPLE_ALIASES)
    return columns if set(TRIPLE_COLUMNS) <= set(columns) else None


def _infer_triple_columns(cells: Sequence[Any]) -> list[str] | None:
    if len(cells) >= 4 and format_cell(cells[1]).startswith("/r/"):
        return ["uri", "relation", "head", "tail"]  # ConceptNet's assertions
    columns = resolve_aliases(cells, TRIPLE_ALIASES)
    is_partial_header = {"head", "tail"} <= set(columns) or "relation" in (*cells[:1], *cells[2:])
    has_weight = len(cells) == 4 and parse_number(cells[3]) is not None
    is_triple = (len(cells) == 3 or has_weight) and not is_partial_header
    if not is_triple:
        return None
    # COMET puts the relation first, and OpenKE last.
    index = next((i for i in (1, 0, 2) if _COMMON_RELATION.fullmatch(format_cell(cells[i]))), 1)
    columns = ["head", "tail"]
    columns.insert(index, "relation")
    return columns


def read_lexicon(path: Path) -> dict[str, float]:
    """Return the polarity, in [-1, 1], of each word."""
    table, has_canonical_header = open_table(
        path, LEXICON_COLUMNS, _resolve_lexicon_header, _infer_lexicon_columns
    )
    table = Table(table.columns, iter(_drop_total_row(list(table.rows))))
    if has_canonical_header:
        max_conflict_rate = 0.0
        entries = [
            _parse_entry(format_location(path, row.line), *map(row.values.get, LEXICON_COLUMNS))
            for row in table.rows
        ]
    else:
        max_conflict_rate = 1 if "association" in table.columns else MAX_PUBLISHED_CONFLICT_RATE
        entries = list(_iter_published_entries(path, table))
        if all(entry.polarity >= 0 for entry in entries) and (
            entry := next((e for e in entries if e.is_numeric and e.polarity != 1), None)
        ):
            raise _make_unsigned_scale_error(entry)
    if not (lexicon := _merge_entries(entries, max_conflict_rate)):
        raise KabsaError(f"{path} has no words with a polarity. Add rows such as: zorpy,positive")
    return lexicon


def _drop_total_row(rows: list[Row]) -> list[Row]:
    """`total` is a word too, so the last row is dropped only if it has no polarity of its own."""
    name = format_cell(rows[-1].values["word"]) if len(rows) > 2 else ""
    if normalize_column_name(name).rstrip(":：") not in TOTAL_ROW_NAMES:
        return rows
    *numbers, total = (parse_number(row.values["polarity"]) for row in rows)
    is_sum = total is not None and math.isclose(total, sum(filter(None, numbers)), abs_tol=1e-6)
    is_empty = not format_cell(rows[-1].values["polarity"]).strip()
    return rows[:-1] if is_sum or is_empty else rows


def validate_lexicon(rows: Iterable[tuple[str, Any, Any]]) -> dict[str, float]:
    """Build a lexicon from unparsed (location, word, polarity) rows."""
    return _merge_entries([_parse_entry(*row) for row in rows], max_conflict_rate=0)


def _resolve_lexicon_header(cells: Sequence[Any]) -> list[str] | None:
    columns = resolve_aliases(cells, LEXICON_ALIASES)
    if "word" not in columns:
        return None
    if "positive" in columns and "negative" in columns:  # one flag column per category
        columns = [name if name != "polarity" else "unused" for name in columns]
        return [name if name != "positive" else "polarity" for name in columns]
    return columns if "polarity" in columns else None


def _infer_lexicon_columns(cells: Sequence[Any]) -> list[str] | None:
    if len(cells) < 2:
        return None
    _, second, third, *_ = (*(format_cell(cell).strip() for cell in cells), "")
    if parse_number(second) is not None:
        # As in zorpy,-0,5
        is_split_decimal = len(cells) == 3 and second.lstrip("+-−").isdigit() and third.isdigit()
        return None if is_split_decimal else list(LEXICON_COLUMNS)
    if normalize_label(second) in {*POLARITY_BY_LABEL, *NON_POLAR_CATEGORIES}:
        return [*LEXICON_COLUMNS, *["association"] * (third in ("0", "1"))]
    return None


def _iter_published_entries(path: Path, table: Table) -> Iterator[LexiconEntry]:
    """Yield the entries of the rows that state a polarity."""
    for row in table.rows:
        location, cells = format_location(path, row.line), row.values
        if "negative" in cells:
            # Loughran-McDonald's flag is the year of addition, or the negated year of removal.
            positive, negative = (
                max(parse_number(cells[column]) or 0, 0) for column in ("polarity", "negative")
            )
            if positive != negative:
                label = "positive" if positive > negative else "negative"
                yield _parse_entry(location, cells["word"], label)
        elif (
            parse_number(cells.get("association")) != 0
            and format_cell(cells["polarity"]).strip().lower() not in NON_POLAR_CATEGORIES
        ):
            spelling = _WORD_SUFFIX.sub("", format_cell(cells["word"]))
            yield _parse_entry(location, spelling, cells["polarity"])


def _parse_entry(location: str, word_cell: Any, polarity_cell: Any) -> LexiconEntry:
    if not (spelling := format_cell(word_cell).strip()):
        raise _make_empty_cell_error(location, "word")
    if (number := parse_number(polarity_cell)) is not None:
        return LexiconEntry(location, spelling, number, is_numeric=True)
    text = format_cell(polarity_cell).strip()
    if (label := normalize_label(text)) not in POLARITY_BY_LABEL:
        raise KabsaError(
            f'{location}: the polarity is "{text}". '
            "Use a signed number, or positive, negative or neutral."
        )
    return LexiconEntry(location, spelling, POLARITY_BY_LABEL[str(label)], is_numeric=False)


def _merge_entries(entries: Sequence[LexiconEntry], max_conflict_rate: float) -> dict[str, float]:
    """Rescale to [-1, 1] and average each word's entries. Omit words with conflicting signs."""
    scale = _compute_scale(entries)
    entries_by_word = defaultdict(list)
    for entry in entries:
        if entity := _normalize_entity(entry.spelling):  # empty for an emoticon such as -_-
            entries_by_word[entity].append(entry)
    lexicon, conflicts = {}, []
    for entity, group in entries_by_word.items():
        first, sign = group[0], _get_sign(group[0].polarity)
        if other := next((e for e in group if _get_sign(e.polarity) != sign), None):
            conflicts.append(
                f'{other.location}: "{other.spelling}" has the polarity {other.polarity:g}, '
                f"but {first.polarity:g} at {first.location}."
            )
        else:
            lexicon[entity] = fmean([e.polarity / (scale if e.is_numeric else 1) for e in group])
    if len(conflicts) > max_conflict_rate * len(entries_by_word):
        raise KabsaError(f"{conflicts[0]} Remove one of the two entries.")
    if conflicts:
        log.warning("%s Words omitted for conflicting signs: %d.", conflicts[0], len(conflicts))
    return lexicon


def _compute_scale(entries: Sequence[LexiconEntry]) -> int:
    """Return the divisor that maps the numeric polarities into [-1, 1]."""
    numeric_entries = [entry for entry in entries if entry.is_numeric]
    largest = max(numeric_entries, key=lambda entry: abs(entry.polarity), default=None)
    if largest is None or abs(largest.polarity) <= 1:
        return 1
    if all(entry.polarity >= 0 for entry in numeric_entries):
        raise _make_unsigned_scale_error(largest)
    scale = math.ceil(abs(largest.polarity))
    log.warning(
        "%s: the polarity is %g, so all numeric polarities are divided by %d.",
        *(largest.location, largest.polarity, scale),
    )
    return scale


def _normalize_entity(text: str) -> str:
    return word(strip_emoji_modifiers(text))


def _get_sign(number: float) -> int:
    return (number > 0) - (number < 0)


def _make_empty_cell_error(location: str, column: str) -> KabsaError:
    return KabsaError(f"{location}: the {column} is empty. Fill it in, or remove the row.")


def _make_unsigned_scale_error(entry: LexiconEntry) -> KabsaError:
    return KabsaError(
        f'{entry.location}: the polarity is "{entry.polarity:g}" and none is negative, so the '
        "scale's neutral point is unknown. Use numbers from -1 to 1 with 0 as neutral, under the "
        "header word,polarity."
    )
