"""Normalization rules that rewrite a text's layout as the running prose that models train on.

Afterwards a line break always ends a sentence, and a heading is on the line of what it heads.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import regex

from kabsa.corpus.markup import Edit, replace_matches


def make_word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


AUXILIARIES = make_word_set("am is are was were has have had does did could would should")
DETERMINERS = make_word_set("the my our their")
# Words that commonly start a sentence, that rarely start one, and that rarely end one.
INITIAL_WORDS = make_word_set(
    "a an the i we it he she they you my our his her their its this that these those there but "
    "however also overall unfortunately then when if so what everything"
)
CONTINUATION_WORDS = make_word_set("is are was were has and or of to with than which")
_NONFINAL_WORDS = AUXILIARIES | make_word_set(
    "a an the my our their your and or but of to with from at for than because very not i we"
)
_OPINION_WORDS = make_word_set(
    "amazing awesome awful bad best delicious excellent fantastic friendly good great hate "
    "horrible love loved lovely nice perfect poor rude slow superb terrible wonderful worst"
)
MAX_HEADING_WORDS = 4
MAX_LIST_TITLE_WORDS = 6
MAX_ITEM_WORDS = 12  # a longer list item is a sentence that needs no heading
MIN_WRAPPED_LENGTH = 60  # characters; a hard-wrapped line is at least this long

_SECTION = r"(?:pros?|cons?|(?:dis)?(?:advantages|likes)|positives|negatives|the\s(?:good|bad))"
_SECTION_TITLE = regex.compile(rf"\W{{0,4}}{_SECTION}[^\w.]{{0,4}}", regex.IGNORECASE)
SECTION_LABEL = regex.compile(rf"\W{{0,4}}{_SECTION}(?::| [-–—] )", regex.IGNORECASE)
_INLINE_SECTION = regex.compile(
    rf"""(?<=\S)(?<!\b(?:and|or|the|of|only|one|some|few|no)|[&/])
    (?!(?<=(?-i:\p{{Lu}}\w{{0,20}}|\d))\ pro:)  # a product name, as in "Surface Pro:"
    [;,]?\ (?=(?:{_SECTION}|minus):)""",
    regex.VERBOSE | regex.IGNORECASE,
)
_INLINE_BULLET = regex.compile(r"(?<=\S) (?=[•▪►] ?\w)")
_ENUMERATOR = regex.compile(r"(?<!\S)\(?([a-h1-9])[.)] ")
_LINE = regex.compile(
    r"(?P<bullet>(?:[-*+–—](?: |(?=\p{L}))|[•·▪►●○◦]|\(?(?:\d{1,2}|[a-h])[.)] ) *)?"
    r"(?P<content>\S(?:[^\r\n\u2028\u2029]*\S)?)"
)
_HORIZONTAL_RULE = regex.compile(r"[-=_*:| ]{3,}")
_LABEL_SEPARATOR = regex.compile(r"[:：|]| [-–—] ")
_UPPERCASE_WORD = r"\p{Lu}[\p{Lu}'’]{0,40}+(?!\w)"
_UPPERCASE_RUN = regex.compile(rf"(?<!\w){_UPPERCASE_WORD}(?:\P{{L}}{{1,12}}{_UPPERCASE_WORD})+")
_SENTENCE_START = regex.compile(r"(?<=(?:^|[.!?\n])\W{0,4})")
_SENTENCE_END = regex.compile(r"\W{0,4}(?:[.!?\n]|$)")
_LOWERCASE_TARGET = regex.compile(r"(?<!(?:^|[.!?\n])\W{0,4})(?!\bI\b)\p{Lu}")
_EMOJI = r"[\p{Emoji_Presentation}❤☹☺♥\ufe0f]"
_EMOJI_BOUNDARY = regex.compile(rf"(?<=\p{{Latin}})(?={_EMOJI})|(?<={_EMOJI})(?=\p{{Latin}})")
_ACCENT_APOSTROPHE = regex.compile(r"(?<=\p{L})[`´](?=(?:[tsmd]|re|ve|ll)\b)", regex.IGNORECASE)
_EXTRA_SPACE = regex.compile(
    r"""\A\s++(?:-\ ++(?=.*+\s*+\Z))?  # with the bullet of a list that has one item
    | (?<!\s)\s++\Z | (?<=[ \t])[ \t]+ | (?<=\w)\ (?=:\n)""",
    regex.VERBOSE,
)


@dataclass(slots=True)
class _Line:
    start: int  # of the content, after any bullet
    end: int
    content: str
    words: list[str]
    is_item: bool
    starts_paragraph: bool
    is_list_title: bool = False

    @property
    def is_heading(self) -> bool:
        has_colon = self.content.endswith((":", "：", ":-"))
        return has_colon or self.is_list_title or bool(_SECTION_TITLE.fullmatch(self.content))

    @property
    def has_label(self) -> bool:
        return self.is_heading or bool(_LABEL_SEPARATOR.search(self.content))

    @property
    def is_topic(self) -> bool:
        """Whether the line is a short phrase without a predicate or an opinion."""
        return (
            len(self.words) <= MAX_HEADING_WORDS
            and self.content[0].isalnum()
            and self.content[-1].isascii()
            and self.content[-1].isalpha()
            and not self.has_label
            and AUXILIARIES.isdisjoint(self.words)
            and _OPINION_WORDS.isdisjoint(self.words)
        )


def find_inline_sections(text: str) -> Iterator[Edit]:
    """Start a line at the second heading of `Pros: display Cons: speakers`."""
    return replace_matches(_INLINE_SECTION, text, "\n")


def find_inline_bullets(text: str) -> Iterator[Edit]:
    return replace_matches(_INLINE_BULLET, text, "\n")


def find_inline_enumerators(text: str) -> Iterator[Edit]:
    """Start a line at each item of `a) tasty curry b) stale naan`."""
    expected = None
    for match in _ENUMERATOR.finditer(text):
        if match[1] in "a1" and text[max(match.start() - 1, 0) : match.start()] in "\n":
            expected = chr(ord(match[1]) + 1)
        elif match[1] == expected:
            expected = chr(ord(match[1]) + 1)
            if text[match.start() - 1] != "\n":
                yield match.start() - 1, match.start(), "\n"


def find_line_joins(text: str) -> Iterator[Edit]:
    """Join hard-wrapped lines, and a heading with its text or list items. Delete bullets."""
    lines = _split_lines(text)
    if lines and lines[0].is_item:
        yield 0, lines[0].start, ""
    in_list = False
    for index, (previous, line) in enumerate(pairwise(lines)):
        start, separator = previous.end, "\n"
        in_list = in_list or bool(SECTION_LABEL.match(previous.content))
        if line.is_heading and not _is_wrapped(previous, line):
            in_list = False
        elif previous.is_heading:
            separator, in_list = " " if previous.content[-1] in ":：-" else ": ", True
        elif _is_wrapped(previous, line):
            separator = " "
        elif in_list and _is_list_continuation(previous, line):
            start -= previous.content[-1] in ".,;" and len(previous.content) > 1
            separator = ", "
        elif _is_implicit_heading(lines, index):  # before lowercase, it may be a wrapped phrase
            separator, in_list = " " if line.content[0].islower() else ": ", False
        else:
            in_list = False
        gap = text[start : line.start]
        if separator != "\n" or gap.strip() or "\n" not in gap:
            yield start, line.start, separator


def _split_lines(text: str) -> list[_Line]:
    matches = [match for match in _LINE.finditer(text) if not _HORIZONTAL_RULE.fullmatch(match[0])]
    has_signs = any(match[0].startswith("+") for match in matches)  # "+" and "-" are opinions
    lines: list[_Line] = []
    for match in matches:
        group = 0 if has_signs and match[0][0] in "+-" else "content"
        gap = text[lines[-1].end : match.start()] if lines else "\n\n"
        words = regex.findall(r"\S+", match[group].lower())  # unlike str.split, never empty here
        is_item = bool(match["bullet"])
        start, end = match.span(group)
        lines.append(_Line(start, end, match[group], words, is_item, gap.count("\n") > 1))
    _mark_list_titles(lines)
    return lines


def _mark_list_titles(lines: list[_Line]) -> None:
    """Mark each short phrase above a list item, such as `What I liked`.

    After an item of an untitled list, such a phrase describes that item instead.
    """
    follows_untitled_item = has_title = False
    for line, following in pairwise(lines):
        if not line.is_item:
            line.is_list_title = (
                following.is_item
                and not (follows_untitled_item and not line.starts_paragraph)
                and len(line.words) <= MAX_LIST_TITLE_WORDS
                and line.content[-1].isalpha()
                and not line.has_label
            )
            has_title = line.is_heading
        follows_untitled_item = line.is_item and not has_title


def _is_wrapped(previous: _Line, line: _Line) -> bool:
    """Whether the line break between two lines is inside a sentence."""
    last, first = previous.content[-1], line.content[0]
    if line.starts_paragraph or line.is_item or not (last.isalnum() or last == ","):
        return False
    if not (last.isascii() or last.islower()) or _LABEL_SEPARATOR.search(line.words[0]):
        return False
    if last == "," or (previous.words[-1] in _NONFINAL_WORDS and len(previous.words) > 1):
        return True
    if first.islower() and line.words[0] in CONTINUATION_WORDS:
        return True
    is_initial = line.words[0] in INITIAL_WORDS
    if not first.islower():
        is_subject = previous.words[0] in DETERMINERS and AUXILIARIES.isdisjoint(previous.words)
        is_long = len(previous.content) >= MIN_WRAPPED_LENGTH
        return not is_initial and (is_long or (is_subject and not previous.is_topic))
    is_capitalized = not previous.content.islower()
    if len(previous.words) <= MAX_HEADING_WORDS:
        return is_capitalized and previous.words[0] in INITIAL_WORDS and not is_initial
    return is_capitalized or not is_initial or len(previous.content) >= MIN_WRAPPED_LENGTH


def _is_list_continuation(previous: _Line, line: _Line) -> bool:
    if line.has_label or line.is_item != previous.is_item:
        return False
    if line.is_item:
        return len(line.words) <= MAX_ITEM_WORDS
    is_short = max(len(previous.words), len(line.words)) <= MAX_HEADING_WORDS
    return is_short and previous.content[-1].isalnum() and not line.starts_paragraph


def _is_implicit_heading(lines: list[_Line], index: int) -> bool:
    """Whether `lines[index]` is a topic whose opinion is on the next line."""
    heading, line = lines[index : index + 2]
    if not heading.is_topic or line.is_item or line.has_label:
        return False
    if index and _is_wrapped(lines[index - 1], heading):
        return False
    if heading.is_item:
        return not line.starts_paragraph and not (index and lines[index - 1].is_item)
    follows_sentence = heading.starts_paragraph or not lines[index - 1].is_topic
    ends_paragraph = index + 2 == len(lines) or lines[index + 2].starts_paragraph
    return follows_sentence and (not line.is_topic or ends_paragraph)


def find_uppercase_runs(text: str) -> Iterator[Edit]:
    """Convert all-caps prose to sentence case, which a cased tokenizer splits into whole words."""
    for run in _UPPERCASE_RUN.finditer(text):
        words = regex.findall(r"[\p{L}'’]{2,}", run[0].lower())
        is_sentence = _SENTENCE_START.match(text, run.start()) and _SENTENCE_END.match(
            text, run.end()
        )
        # A run of acronyms, such as "USB HDMI VGA", has no function word.
        is_clause = len(words) > 2 and not (_NONFINAL_WORDS | INITIAL_WORDS).isdisjoint(words)
        if is_clause or (is_sentence and len(words) > 1):
            for letter in _LOWERCASE_TARGET.finditer(text, *run.span()):
                yield letter.start(), letter.end(), letter[0].lower()


def find_emoji_boundaries(text: str) -> Iterator[Edit]:
    """Insert a space between an emoji and a word, which otherwise gets word-internal tokens."""
    return replace_matches(_EMOJI_BOUNDARY, text, " ")


def find_accent_apostrophes(text: str) -> Iterator[Edit]:
    return replace_matches(_ACCENT_APOSTROPHE, text, "'")


def find_extra_spaces(text: str) -> Iterator[Edit]:
    return replace_matches(_EXTRA_SPACE, text, "")
