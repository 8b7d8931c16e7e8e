"""The sign, display order and color of each label."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from kabsa.corpus.labels import SENTIMENTS, normalize_label
from kabsa.tables.cells import parse_integer
from kabsa.utils.errors import KabsaError

UNSIGNED_LABELS_HINT = (
    "The labels do not say which of them are positive, so there is no net sentiment. "
    "To compute it, run kabsa report with --positive LABEL and --negative LABEL."
)
_HSL_BY_SIGN = {1: (172, 66, 35), 0: (215, 14, 72), -1: (12, 76, 56)}


class LabelScale(NamedTuple):
    labels: list[str]  # from positive to negative, if the labels have signs
    signs: list[int]  # 1, 0 or -1 for each label; empty if the labels have no signs

    def get_labels(self, sign: int) -> list[str]:
        return [label for label, s in zip(self.labels, self.signs, strict=False) if s == sign]

    def compute_colors(self) -> list[str]:
        if not self.signs:  # a blue-to-purple gradient, which implies no polarity
            steps = [index / max(len(self.labels) - 1, 1) for index in range(len(self.labels))]
            return [f"hsl({200 + 85 * step:.0f} 58% {74 - 34 * step:.0f}%)" for step in steps]
        colors = {}
        for sign, (hue, saturation, lightness) in _HSL_BY_SIGN.items():
            labels = self.get_labels(sign)[:: sign or 1]  # the strongest label first
            for index, label in enumerate(labels):
                offset = (90 - lightness) * index // len(labels) * 2 // 3
                colors[label] = f"hsl({hue} {saturation - offset}% {lightness + offset}%)"
        return [colors[label] for label in self.labels]


def build_label_scale(
    path: Path,
    file_labels: Collection[str],
    positive: Sequence[str] = (),
    negative: Sequence[str] = (),
) -> LabelScale:
    """`positive` and `negative` are the values of --positive and --negative."""
    labels = sorted(file_labels, key=lambda label: (parse_integer(label) or 0, label))
    for argument in (*positive, *negative):
        if normalize_label(argument) not in file_labels:
            raise KabsaError(
                f'{path}: no row has the label "{argument}". '
                f"Set --positive and --negative to labels among: {', '.join(labels)}."
            )
    positives, negatives = set(map(normalize_label, positive)), set(map(normalize_label, negative))
    if overlap := positives & negatives:
        raise KabsaError(
            f'The label "{overlap.pop()}" is both --positive and --negative. Remove one option.'
        )
    if bool(positives) != bool(negatives):
        raise KabsaError("Net sentiment requires both --positive and --negative. Add the other.")
    if not positives:
        if not set(file_labels) <= set(SENTIMENTS):
            return LabelScale(labels, [])
        positives, negatives = {"positive"}, {"negative"}
    if labels[-1] in positives:  # ascending labels, such as star ratings
        labels.reverse()
    signs = {label: (label in positives) - (label in negatives) for label in labels}
    labels.sort(key=lambda label: -signs[label])
    return LabelScale(labels, [signs[label] for label in labels])
