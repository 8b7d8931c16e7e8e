"""Label counts, and net sentiment with its confidence interval."""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Z_95 = 1.959964
type Codes = NDArray[np.int64]


class GroupScore(NamedTuple):
    label_counts: list[int]
    review_count: int
    net: tuple[float, ...]  # estimate, lower and upper bound, in [-100, 100]; empty without signs


def compute_net_interval(
    positive_rate: float, negative_rate: float, sample_size: float
) -> tuple[float, float]:
    """Return the 95% Wald interval for the difference of two proportions of one sample.

    One observation is added to each proportion, so that the interval never has zero width.
    """
    positive, negative = (
        (rate * sample_size + 1) / (sample_size + 2) for rate in (positive_rate, negative_rate)
    )
    net = positive - negative
    margin = Z_95 * sqrt((positive + negative - net**2) / (sample_size + 2))
    return max(net - margin, -1), min(net + margin, 1)


class GroupScorer(NamedTuple):
    label_indices: Codes  # per mention
    review_codes: Codes  # per mention
    label_count: int
    signs: Sequence[int]  # per label

    def score_groups(self, group_indices: Codes, group_count: int) -> list[GroupScore | None]:
        """Return each group's score, or None if it is empty. A negative index omits a mention."""
        mask = group_indices >= 0
        groups, stride = group_indices[mask], int(self.review_codes.max()) + 1
        label_counts = np.bincount(
            groups * self.label_count + self.label_indices[mask],
            minlength=group_count * self.label_count,
        ).reshape(group_count, self.label_count)
        # A cluster is the mentions of one review in one group.
        clusters, sizes = np.unique(groups * stride + self.review_codes[mask], return_counts=True)
        review_counts = np.bincount(clusters // stride, minlength=group_count)
        square_sums = np.bincount(clusters // stride, sizes**2, minlength=group_count)
        rows = zip(label_counts.tolist(), review_counts.tolist(), square_sums, strict=True)
        return [
            GroupScore(counts, review_count, self._compute_net(counts, square_sum))
            if review_count
            else None
            for counts, review_count, square_sum in rows
        ]

    def _compute_net(self, label_counts: list[int], square_sum: float) -> tuple[float, ...]:
        if not self.signs:
            return ()
        total = sum(label_counts)
        positive, negative = (
            sum(n for n, s in zip(label_counts, self.signs, strict=True) if s == sign) / total
            for sign in (1, -1)
        )
        # The effective sample size in the worst case, where all mentions in a review agree.
        low, high = compute_net_interval(positive, negative, total**2 / float(square_sum))
        return tuple(round(100 * value, 1) for value in (positive - negative, low, high))
