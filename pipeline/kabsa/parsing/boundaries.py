"""Decide whether a terminator ends its sentence.

A false boundary separates an opinion from its aspect, while a missed one only makes a passage
longer. So an ambiguous period continues the sentence.
"""

from collections.abc import Sequence

import regex

from kabsa.corpus.layout import (
    AUXILIARIES,
    CONTINUATION_WORDS,
    DETERMINERS,
    INITIAL_WORDS,
    make_word_set,
)
from kabsa.corpus.records import Span

TERMINATOR = regex.compile(r"[.!?]*[!?][.!?]*|\.|[。！？]")
MAX_ABBREVIATION_LENGTH = 7
MAX_PARENTHESIS_LENGTH = 60  # characters on either side of a terminator
MAX_SUBJECT_WORDS = 8

_CLOSERS = frozenset(")]\"'”’」』）")
_EMOTICON = regex.compile(r"[:;]-?[()DP]|\p{Emoji_Presentation}.*|[❤☹☺♥].*")
_CONSONANTS = regex.compile(r"[B-DF-HJ-NP-TV-XZ]?[b-df-hj-np-tv-xz]+|\p{L}")
_SUFFIXES = make_word_set("com net org edu gov io uk ca de tv js exe pdf doc txt jpg png zip")
# Abbreviations that have a vowel. One without, such as "pkg" or "Rd", is recognized by its form.
_ABBREVIATIONS = make_word_set(
    "abt addl adj appt apr apt asst aug avg bros capt cf corp dec dept doz eg esp est excl exp ext "
    "feb fri gen gov ie incl intl jan jul jun mins misc mon mos nov oct opp orig pref prev qty "
    "rec ref reg req rev sec secs sep sept thu thur thurs tue tues univ ver vol yr yrs max min"
)
_VERBS = AUXILIARIES | make_word_set("be broke came can fell felt gave got made ran took went will")
_VERB_SUFFIX = regex.compile(r"ed$|['’]")
_AMBIGUOUS_ABBREVIATIONS = make_word_set("app cal fig gal in mar med no sat sun temp wed")


def is_trailing_word(word: str, gap: str) -> bool:
    """Whether a word after a terminator still belongs to the terminator's sentence."""
    return (word in _CLOSERS and not gap) or bool(_EMOTICON.fullmatch(word))


def is_sentence_boundary(
    text: str, words: Sequence[Span], first: int, terminator: int, following: int
) -> bool:
    """Whether a sentence starts at word `following`.

    `first` and `terminator` index the first word and the terminator of the current sentence.
    """
    mark, next_word = text[slice(*words[terminator])], text[slice(*words[following])]
    if not mark.isascii() or terminator == first:
        return True
    if words[terminator - 1].end < words[terminator].start:  # pretokenized text, or ".5 inch"
        return not (words[terminator].end == words[following].start and next_word.isdigit())
    if next_word in (",", ";") or _is_parenthesized(text, words[first].start, words[terminator]):
        return False
    if following > terminator + 1:
        return not (text[words[following - 1].start] in _CLOSERS and next_word.islower())
    if mark != ".":
        return True
    context = words[max(first, terminator - MAX_SUBJECT_WORDS - 1) : terminator]
    previous_words = [text[start:end] for start, end in context]
    if words[terminator].end == words[following].start:
        if next_word in _SUFFIXES:
            return False
        return not _is_abbreviation(previous_words[-1]) or next_word.lower() in INITIAL_WORDS
    is_capitalized = text[words[first].start].isupper()
    return not _is_sentence_continuation(previous_words, next_word, is_capitalized)


def _is_parenthesized(text: str, sentence_start: int, mark: Span) -> bool:
    """Whether `mark` is inside a short parenthesis that interrupts its sentence."""
    before = text[max(sentence_start + 1, mark.start - MAX_PARENTHESIS_LENGTH) : mark.start]
    after = text[mark.end : mark.end + MAX_PARENTHESIS_LENGTH]
    return before.rfind("(") > before.rfind(")") and after.find(")") > 0


def _is_abbreviation(word: str) -> bool:
    return word.lower() in _ABBREVIATIONS or (word != "I" and bool(_CONSONANTS.fullmatch(word)))


def _is_sentence_continuation(
    previous_words: list[str], next_word: str, is_capitalized: bool
) -> bool:
    """Whether the period between `previous_words` and `next_word` marks an abbreviation."""
    *context, word = previous_words
    if not word.isalpha():
        return word.isdigit() and not context  # an enumerator
    is_initial = next_word.lower() in INITIAL_WORDS
    if is_initial and next_word[0].isupper():
        return next_word == "A" and _is_abbreviation(word)  # "Bldg. A"
    if _is_abbreviation(word) or next_word in CONTINUATION_WORDS:
        return True
    if len(word) > MAX_ABBREVIATION_LENGTH:
        return False
    if is_initial:  # "The desserts, partic. the tart"
        return bool(context) and context[-1] in (",", "(")
    is_ambiguous = word.lower() in _AMBIGUOUS_ABBREVIATIONS
    follows_number = bool(context) and context[-1][-1].isdigit()
    if _is_subject(previous_words):
        return True
    if next_word[0].islower():  # a writer who capitalizes sentences has not started one here
        return is_capitalized or is_ambiguous or follows_number
    if next_word[0].isdigit() or next_word in ("$", "£", "€", "&"):
        return is_ambiguous or follows_number
    return is_ambiguous and (follows_number or word.istitle())


def _is_subject(words: list[str]) -> bool:
    """Whether `words` look like a noun phrase that has no predicate yet."""
    return (
        len(words) <= MAX_SUBJECT_WORDS
        and words[0].lower() in DETERMINERS
        and not words[-1].endswith("s")
        and words[-1] not in INITIAL_WORDS
        and not any(word in _VERBS or _VERB_SUFFIX.search(word) for word in words)
    )
