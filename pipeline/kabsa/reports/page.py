"""Build the page's data, which is bounded in size, and render it into one HTML file."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from kabsa.reports.columns import Column, Grouping
from kabsa.reports.mentions import WHOLE_REVIEW, Mentions, lemmatize_aspect
from kabsa.reports.quotes import truncate_text
from kabsa.reports.scale import UNSIGNED_LABELS_HINT, LabelScale
from kabsa.reports.statistics import Codes, GroupScorer
from kabsa.utils.files import write_atomically

MAX_ASPECTS = 100
MAX_SPELLINGS = 6  # per aspect
MAX_STATUSES = 4
MIN_REVIEWS = 10  # a score from fewer reviews is marked, and ranks last


def build_page_data(
    mentions: Mentions, scale: LabelScale, groupings: Mapping[Column, Grouping]
) -> dict[str, Any]:
    """Return the data for page.html and page.js. It covers only the columns in `groupings`."""
    label_indices = np.array([scale.labels.index(label) for label in mentions.code_by_label])
    review_codes = np.array(mentions.review_codes, dtype=np.int64)
    scorer = GroupScorer(
        label_indices[mentions.label_codes], review_codes, len(scale.labels), scale.signs
    )
    [overall_score] = scorer.score_groups(np.zeros_like(review_codes), 1)

    mention_counts = np.bincount(mentions.aspect_codes)
    ranked_codes = np.argsort(-mention_counts, kind="stable").tolist()
    ranked_codes.remove(WHOLE_REVIEW)
    top_codes = ranked_codes[:MAX_ASPECTS]
    index_by_code = np.full(len(mention_counts), -1)
    index_by_code[top_codes] = range(len(top_codes))
    aspect_indices = index_by_code[mentions.aspect_codes]
    aspect_scores = scorer.score_groups(aspect_indices, len(top_codes))

    spellings = defaultdict(list)
    for spelling, _ in mentions.spelling_counts.most_common():
        code = mentions.code_by_aspect[lemmatize_aspect(spelling)]
        spellings[code].append(truncate_text(spelling))
    return {
        "labels": list(map(truncate_text, scale.labels)),
        "colors": scale.compute_colors(),
        "has_net": bool(scale.signs),
        "positive_labels": list(map(truncate_text, scale.get_labels(1))),
        "negative_labels": list(map(truncate_text, scale.get_labels(-1))),
        "min_reviews": MIN_REVIEWS,
        "overall": overall_score,
        "quotes": _get_quotes(mentions, WHOLE_REVIEW, scale),
        "aspects": [
            {
                "spellings": spellings[code][:MAX_SPELLINGS],
                "score": score,
                "quotes": _get_quotes(mentions, code, scale),
            }
            for code, score in zip(top_codes, aspect_scores, strict=True)
        ],
        "aspect_count": len(ranked_codes),
        "omitted_mention_count": int(mention_counts[ranked_codes[MAX_ASPECTS:]].sum()),
        "breakdowns": [
            _build_breakdown(column, grouping, scorer, aspect_indices, len(top_codes))
            for column, grouping in groupings.items()
        ],
        "unscored_count": mentions.unscored_counts.total(),
        "status_counts": mentions.unscored_counts.most_common(MAX_STATUSES),
    }


def _get_quotes(
    mentions: Mentions, aspect_code: int, scale: LabelScale
) -> list[list[tuple[str, ...]]]:
    """Return (before, aspect, after, row) tuples for each label."""
    top_quotes = (mentions.quotes.get((aspect_code, label)) for label in scale.labels)
    return [[(*e.quote, e.row) for e in top.entries] if top else [] for top in top_quotes]


def _build_breakdown(
    column: Column,
    grouping: Grouping,
    scorer: GroupScorer,
    aspect_indices: Codes,
    aspect_count: int,
) -> dict[str, Any]:
    group_count = len(grouping.names)
    group_indices = np.array(grouping.group_indices)[column.codes]
    is_omitted = (aspect_indices < 0) | (group_indices < 0)
    cell_indices = np.where(is_omitted, -1, aspect_indices * group_count + group_indices)
    cells = scorer.score_groups(cell_indices, aspect_count * group_count)
    return {
        "column": truncate_text(column.name),
        "monthly": grouping.is_monthly,
        "note": grouping.note,
        "groups": list(map(truncate_text, grouping.names)),
        "overall": scorer.score_groups(group_indices, group_count),
        "aspects": [cells[i : i + group_count] for i in range(0, len(cells), group_count)],
    }


def write_page(path: Path, source_name: str, data: dict[str, Any]) -> None:
    template, style, script = (
        (files("kabsa.reports") / f"page.{suffix}").read_text(encoding="utf-8")
        for suffix in ("html", "css", "js")
    )
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    jinja.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    jinja.filters["format_number"] = "{:,}".format
    jinja.filters["compute_csp_hash"] = _compute_csp_hash
    html = jinja.from_string(template).render(
        data,
        data=data,
        source_name=source_name,
        style=style,
        script=script,
        unsigned_labels_hint=UNSIGNED_LABELS_HINT,
    )
    with write_atomically(path) as temporary_path:
        # `source_name` is a file name, which may contain surrogates.
        temporary_path.write_text(html, encoding="utf-8", errors="replace")


def _compute_csp_hash(source: str) -> str:
    """The Content-Security-Policy allows only the style and the script with these hashes."""
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
