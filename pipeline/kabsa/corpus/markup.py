"""Normalization rules that decode markup and delete text that is not the author's opinion.

A rule yields sorted, disjoint edits. Every pattern is bounded or stops at its next opening
delimiter, so matching is linear in the text length.
"""

import html
import json
from collections.abc import Iterator
from html.entities import html5
from itertools import pairwise

import regex

type Edit = tuple[int, int, str]  # start, end, replacement

HTML_MARKUP = regex.compile(
    r"""<(script|style)\b[^<>]{0,200}>(?:(?!<\1\b).)*?</\1> | <!--(?:(?!<!--).)*?-->
    | <(?P<closing>/)?(?P<name>(?:[a-z]:)?[a-z][a-z0-9]{0,12})
      (?P<attributes>\s++[\w-]{1,40}=[^<>]*)?\s{0,3}(?P<void>/)?>""",
    regex.VERBOSE | regex.IGNORECASE | regex.DOTALL,
)
_BBCODE_TAG = regex.compile(
    r"\[(?P<closing>/)?(?P<name>\*|[a-z][a-z0-9]{0,15})"
    r"(?P<attributes>(?: \w{1,40})?=[^\[\]\n]*)?\]",
    regex.IGNORECASE,
)
_HIDDEN_ELEMENT = regex.compile(
    r"""<(s|strike|del|head)(?:\s[^<>]{0,200})?>(?:(?!<\1[\s>]).)*?</\1>
    | \[(s|strike|del|img|video|youtube|previewyoutube)(?:[=\ ][^\[\]]{0,200})?\]
      (?:(?!\[\2[\]=\ ]).)*?\[/\2\]
    | <!doctype[^<>]*> | \[\[videoid:\w{1,64}\]\]""",
    regex.VERBOSE | regex.IGNORECASE | regex.DOTALL,
)
_HEADING_TAGS = frozenset(f"h{level}" for level in range(1, 7))
_INLINE_TAGS = (
    "a abbr b big cite code color del em font i ins kbd mark nobr noparse s size small span "
    "spoiler strike strong sub sup tt u url wbr"
)
_BLOCK_TAGS = (
    "article blockquote body br center dd div dl dt footer header hr html list o:p ol olist p pre "
    "quote section table tbody thead tr ul"
)
_TAG_REPLACEMENTS = (
    dict.fromkeys(_INLINE_TAGS.split(), "")
    | dict.fromkeys([*_BLOCK_TAGS.split(), *_HEADING_TAGS], "\n")
    | dict.fromkeys(("img", "td", "th"), " ")
    | dict.fromkeys(("li", "*"), "\n- ")
)
_CELL_BOUNDARY = regex.compile(r"\s{0,9}[<\[]/t[dh][>\]]\s{0,40}(?=[<\[]t[dh]\b)", regex.IGNORECASE)
_ENTITY = regex.compile(
    r"&(?:amp;){0,3}(\#\d{1,7};|\#[xX]\p{AHex}{1,6};|\w{2,32};|(?:amp|nbsp|quot)\b)"
)
_ESCAPE = regex.compile(
    r"""\b[A-Za-z]:\\(?!n[\\A-Z\s-])\S+(*SKIP)(*FAIL)  # a Windows path
    | (?P<newline>(?:\\{1,2}r)?\\{1,2}n(?!o\b) | \\{1,2}r(?![a-z]) | _x000[DA]_\n?)
    | (?P<tab>(?<![a-z])\\{1,2}t | \\{1,2}t(?![a-z]) | \\xa0)
    | (?P<unicode>(?:\\u\p{AHex}{4})+)
    | \\{1,3}(?P<quote>["']) | (?<=\w)\\(?P<quote>/)""",
    regex.VERBOSE,
)
_INVISIBLE = regex.compile("[\u00ad\u200b\u2060\ufeff]+")
_MARKDOWN_LINK = regex.compile(
    r"(?P<image>!)?\[(?P<content>[^\[\]\n]*)\]\((?:https?://|www\.|/)[^\s\[\]()]*"
    r"""(?:\([^\s\[\]()]*\))?(?: "[^"\n]{0,200}")?\)"""
)
_MARKDOWN_SPAN = regex.compile(
    r"""(?<![\w*~`\\])(?P<delimiter>\*{1,3}|_{1,3}|~~|`)
    (?P<content>(?=["'(\[*_]?[\p{Latin}\d$])(?:(?!(?P=delimiter)).){1,500})(?<![\s\\])
    (?P=delimiter)(?![\w~`])""",
    regex.VERBOSE,
)
_MARKDOWN_LINE = regex.compile(
    r"""^\#{1,6}\ +(?P<heading>\S.*?)(?:\ \#+)?\r?$ | ^(?:>\ ?)+
    | ^(?=.*+(?<=\|\ *\r?))  # checking the line's end first avoids quadratic backtracking
      \|(?P<row>[^|\n]*+\|.*)\|\ *+\r?$""",
    regex.VERBOSE | regex.MULTILINE,
)
_MARKDOWN_ESCAPE = regex.compile(r"\\(?=[*_#\[\]~])")
_BANNER = regex.compile(
    r"""(?<![-=~─━═])
    (?:[-=~─━═]{2,40}\ ?[{\[]\ ?(?P<title>[^{}\[\]\n]{1,60}?)\ ?[}\]]\ ?[-=~─━═]{2,40}
    | [-=─━═]{3,40}\ ?(?P<title>\p{L}[\w\ /&]{0,40}?)\ ?[-=─━═]{3,40}(?=\ *(?:\r?\n|[☐☑☒✅\[]))
    | ^(?P<rule>[-=~─━═]{1,40})\ ?(?P<title>\p{L}[\w\ /&]{0,40}?)\ ?(?P=rule)(?=\r?\n))""",
    regex.VERBOSE | regex.MULTILINE,
)
_TRANSLATION_MARKER = regex.compile(
    r"[(（](?:translat(?:ed|ion) by google|由 ?google ?(?:提供)?翻[译譯])[)）]", regex.IGNORECASE
)
_ORIGINAL_MARKER = regex.compile(r"[(（](?:original|原文|原始评论|原始評論)[)）]", regex.IGNORECASE)
_CHECKBOX = regex.compile(
    r"(?:(?P<unchecked>[☐□◻⬜🔲🔳❏○◯⚪]|\[[ _]?\]|\( \))"
    r"|[☑☒✅✔✓✗✘❌❎🗹🗷■◼⬛●◉🔘⚫]|\[ ?[xX✓✔] ?\]|\([xX✓✔]\))\ufe0f?"
)
_UNAMBIGUOUS_CHECKBOX = regex.compile(r"^ *☐|☐.*☐|^[-*] \[ \]|^\[ \].*\s\[ \]", regex.MULTILINE)
_DELETED_OPTION = "\n☐\n"
_DELETED_OPTIONS = regex.compile(
    r"^(?P<heading>.{1,60}:\s++|\w[\w /&]{0,40}\r?\n\s*+(?=☐\s++☐))?(?:☐$\s*+)++", regex.MULTILINE
)
_OPTION_END = regex.compile(r"(?<=\s)(?:\p{Lu}[\w/]*+(?: \p{Ll}++){0,2}|\p{L}++)[:：]\s*$")
_NEXT_SENTENCE = regex.compile(r"(?<=[.!?] )\p{Lu}")
# A symbol between two words of a sentence: a color, a missing glyph or an emoji.
_SYMBOL_IN_PROSE = regex.compile(r"(?<=\S \p{Ll}{1,30},? )[^☐☑☒\[]\S{0,2} \p{Ll}")


def replace_matches(pattern: regex.Pattern[str], text: str, replacement: str) -> Iterator[Edit]:
    return ((match.start(), match.end(), replacement) for match in pattern.finditer(text))


def find_escapes(text: str) -> Iterator[Edit]:
    """Decode the backslash escapes of JSON and Python, and Excel's `_x000D_`."""
    for match in _ESCAPE.finditer(text):
        if match["unicode"]:
            yield from _decode_code_units(match["unicode"], match.start())
        else:
            yield match.start(), match.end(), match["quote"] or ("\n" if match["newline"] else " ")


def _decode_code_units(escapes: str, start: int) -> Iterator[Edit]:
    for character in json.loads(f'"{escapes}"'):
        end = start + len(r"\u0000") * (2 if ord(character) > 0xFFFF else 1)
        is_surrogate = 0xD800 <= ord(character) <= 0xDFFF
        yield start, end, "" if is_surrogate else character
        start = end


def find_entities(text: str) -> Iterator[Edit]:
    for match in _ENTITY.finditer(text):
        if match[1].startswith("#") or match[1] in html5:
            yield match.start(), match.end(), html.unescape(f"&{match[1]}").replace("\xa0", " ")
        elif match[0].startswith("&amp;"):
            yield match.start(), match.start(1), "&"


def find_invisible_characters(text: str) -> Iterator[Edit]:
    return replace_matches(_INVISIBLE, text, "")


def find_hidden_elements(text: str) -> Iterator[Edit]:
    """Delete struck-through text and embedded media."""
    return replace_matches(_HIDDEN_ELEMENT, text, " ")


def find_cell_boundaries(text: str) -> Iterator[Edit]:
    """Rewrite a table row as `Graphics: Superb`."""
    return replace_matches(_CELL_BOUNDARY, text, ":")


def find_html_tags(text: str) -> Iterator[Edit]:
    for match in HTML_MARKUP.finditer(text):
        is_markup = not match["name"] or match["attributes"] or match["closing"] or match["void"]
        if is_markup or match["name"].lower() in _TAG_REPLACEMENTS:  # "<sigh>" is text
            yield _replace_tag(match)


def find_bbcode_tags(text: str) -> Iterator[Edit]:
    matches = list(_BBCODE_TAG.finditer(text))
    # "[sic]" and the "[s]" of "waiter[s]" are text: a tag is closed somewhere, or is unmistakable.
    names = {match["name"].lower() for match in matches if match["closing"]}
    names |= {"*", "b", "br", "hr", "list", "u", "url", *_HEADING_TAGS}
    return (_replace_tag(match) for match in matches if match["name"].lower() in names)


def _replace_tag(match: regex.Match[str]) -> Edit:
    name, (start, end) = (match["name"] or "").lower(), match.span()
    replacement = _TAG_REPLACEMENTS.get(name, " ")
    if match["closing"] and name in _HEADING_TAGS:
        replacement = _terminate_heading(match.string[max(start - 1, 0) : start]) + "\n"
    elif match["closing"] and name in ("li", "*"):
        replacement = "\n"
    return start, end, replacement


def _terminate_heading(title: str) -> str:
    return "" if title.endswith((":", "：", ".", "!", "?")) else ":"


def _unwrap_group(match: regex.Match[str], group: str, prefix: str, suffix: str) -> Iterator[Edit]:
    yield match.start(), match.start(group), prefix
    yield match.end(group), match.end(), suffix


def find_markdown_links(text: str) -> Iterator[Edit]:
    for match in _MARKDOWN_LINK.finditer(text):
        if match["image"]:
            yield match.start(), match.end(), " "
        else:
            yield from _unwrap_group(match, "content", "", "")


def find_markdown_spans(text: str) -> Iterator[Edit]:
    """Unwrap emphasis and code, and delete struck-through text."""
    for match in _MARKDOWN_SPAN.finditer(text):
        start, end = match.span()
        if match["delimiter"] == "~~" and end - start < len(text):  # else it is decoration
            yield start, end, " "
            continue
        is_line = text[max(start - 1, 0) : start] in "\n" and text.startswith(("\n", "\r"), end)
        is_heading = is_line and match["delimiter"] in ("**", "__")
        suffix = _terminate_heading(match["content"]) if is_heading else ""
        yield from _unwrap_group(match, "content", "", suffix)


def find_markdown_lines(text: str) -> Iterator[Edit]:
    """Unwrap headings, block quotes and table rows."""
    for match in _MARKDOWN_LINE.finditer(text):
        if match["heading"]:
            yield from _unwrap_group(match, "heading", "", _terminate_heading(match["heading"]))
        elif match["row"]:
            yield match.start(), match.start("row"), ""
            for separator in regex.finditer(
                r" ?\|", text, pos=match.start("row"), endpos=match.end("row")
            ):
                yield separator.start(), separator.end(), ":"
            yield match.end("row"), match.end(), ""
        else:
            yield match.start(), match.end(), ""


def find_markdown_escapes(text: str) -> Iterator[Edit]:
    return replace_matches(_MARKDOWN_ESCAPE, text, "")


def find_banners(text: str) -> Iterator[Edit]:
    """Rewrite a review template's `---{ Graphics }---` as a heading line."""
    for match in _BANNER.finditer(text):
        yield from _unwrap_group(match, "title", "\n", _terminate_heading(match["title"]) + "\n")


def find_untranslated_text(text: str) -> Iterator[Edit]:
    """Delete the original that Google Maps exports before or after its translation."""
    markers = list(_TRANSLATION_MARKER.finditer(text))
    boundaries = [*(marker.start() for marker in markers), len(text)]
    for marker, end in zip(markers, boundaries[1:], strict=True):
        original = _ORIGINAL_MARKER.search(text, marker.end(), end)
        follows_original = (
            marker is markers[0] and not original and text[marker.end() : end].strip()
        )
        yield 0 if follows_original else marker.start(), marker.end(), "\n"
        if original:
            yield original.start(), end, "\n"


def find_checkboxes(text: str) -> Iterator[Edit]:
    """Replace unchecked options with `_DELETED_OPTION`, and checked ones with list items."""
    boxes = list(_CHECKBOX.finditer(text))
    states = {bool(box["unchecked"]) for box in boxes}
    if len(states) < 2 and not _UNAMBIGUOUS_CHECKBOX.search(text):
        return  # one kind of symbol is a bullet or an emoji
    if boxes[0][0] == "●" and all("\n" in text[a.end() : b.start()] for a, b in pairwise(boxes)):
        return  # a nested list
    for line in regex.finditer(r"[^\r\n]+", text):
        if boxes := list(_CHECKBOX.finditer(text, *line.span())):
            yield from _rewrite_options(text, boxes, *line.span())


def find_deleted_options(text: str) -> Iterator[Edit]:
    """Delete each `_DELETED_OPTION`, and the heading of a group without a checked option."""
    for match in _DELETED_OPTIONS.finditer(text):
        has_checked_option = match["heading"] and text.startswith("- ", match.end())
        yield match.end("heading") if has_checked_option else match.start(), match.end(), ""


def _rewrite_options(
    text: str, boxes: list[regex.Match[str]], start: int, end: int
) -> Iterator[Edit]:
    if any(a.end() == b.start() for a, b in pairwise(boxes)):
        return  # a rating bar such as "■■■□□"
    if _SYMBOL_IN_PROSE.match(text, boxes[0].start()):
        return
    prefix = text[start : boxes[0].start()]
    if not text[boxes[-1].end() : end].strip():  # each box follows its option
        start += prefix.rfind(":") + 1
        for box in boxes:
            if box["unchecked"]:
                yield start, box.end(), _DELETED_OPTION
            else:
                yield start, start, "" if text.startswith("- ", start) else "\n- "
                yield box.start(), box.end(), "\n"
            start = box.end()
        return
    if prefix.strip() in ("-", "*"):
        yield start, boxes[0].start(), ""
    for box, option_end in zip(boxes, [*(box.start() for box in boxes[1:]), end], strict=True):
        # On one line, the heading of the next group follows this group's last option.
        heading = _OPTION_END.search(text, box.end() + 2, option_end)
        if not heading and option_end == end and len(boxes) > 1:  # or else a comment does
            heading = _NEXT_SENTENCE.search(text, box.end(), end)
        option_end = heading.start() if heading else option_end
        if box["unchecked"]:
            yield box.start(), option_end, _DELETED_OPTION
        else:
            yield from ((box.start(), box.end(), "\n- "), (option_end, option_end, "\n"))
