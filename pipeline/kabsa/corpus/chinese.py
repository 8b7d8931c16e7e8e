"""Chinese word segmentation with jieba."""

import warnings
from functools import cache
from typing import Any

import regex

from kabsa.corpus.records import Span

_HAN_PAIR = regex.compile(r"\p{Han}\p{Han}")
_HAN_GAP = regex.compile(r"(?<=\p{Han}) (?=\p{Han})")


def split_chinese_words(text: str) -> tuple[Span, ...]:
    """Return the word spans. In text with a space after every character, a word spans spaces."""
    gaps = () if _HAN_PAIR.search(text) else {gap.start() for gap in _HAN_GAP.finditer(text)}
    indices = [index for index in range(len(text)) if index not in gaps]
    return tuple(
        Span(indices[start], indices[end - 1] + 1)
        for word, start, end in _load_segmenter().tokenize(
            "".join(text[index] for index in indices)
        )
        if word.isprintable() and not word.isspace()
    )


@cache
def _load_segmenter() -> Any:
    with warnings.catch_warnings(action="ignore"):
        import jieba

    # `initialize()` writes a cache to the shared temporary directory, and is no faster.
    segmenter = jieba.Tokenizer()
    segmenter.FREQ, segmenter.total = segmenter.gen_pfdict(segmenter.get_dict_file())
    segmenter.initialized = True
    return segmenter
