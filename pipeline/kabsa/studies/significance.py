"""Two-tailed paired tests: over seeds for a study, and over texts for `kabsa compare`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

SIGNIFICANCE_LEVEL = 0.05
NO_EFFECT, TOO_FEW_SEEDS = "no measurable effect", "too few seeds"


@dataclass(frozen=True)
class PairedTest:
    """The field names are keys of a study's result file."""

    pairs: int
    difference: float
    interval: tuple[float, float] | None
    p: float | None
    verdict: str


def get_verdict(difference: float, p_value: float, lower_is_better: bool = False) -> str:
    if p_value >= SIGNIFICANCE_LEVEL:
        return NO_EFFECT
    return "better" if (difference < 0) == lower_is_better else "worse"


def run_paired_t_test(
    candidate: Sequence[float], baseline: Sequence[float], lower_is_better: bool = False
) -> PairedTest:
    """Test as in KEMFF's section 4.7. Both arguments hold the same seeds' scores, in order."""
    from scipy.stats import ttest_rel

    differences = np.subtract(candidate, baseline)
    pair_count, mean = len(differences), float(differences.mean())
    # Accuracy is discrete, so a few seeds can have equal differences by chance. The sample
    # variance is then 0, which must not be reported as p = 0.
    if np.allclose(differences, mean, rtol=0, atol=1e-9):
        verdict = NO_EFFECT if pair_count > 1 and not differences.any() else TOO_FEW_SEEDS
        return PairedTest(pair_count, mean, None, None, verdict)
    test = ttest_rel(candidate, baseline)
    low, high = map(float, test.confidence_interval(1 - SIGNIFICANCE_LEVEL))
    p_value = float(test.pvalue)
    return PairedTest(
        pair_count, mean, (low, high), p_value, get_verdict(mean, p_value, lower_is_better)
    )


class JackknifeScores(NamedTuple):
    """One metric of one result. A text's influence is the score minus the score without it."""

    scores: np.ndarray  # (seeds,)
    influences: np.ndarray  # (seeds, texts)


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None  # None with fewer than two texts
    p: float | None


def estimate_score(result: JackknifeScores) -> Estimate:
    """Return the mean score over seeds, with its interval. `p` is None."""
    value, interval, _ = _estimate_weighted_sum([result], [1], (0, 1))
    return Estimate(value, interval, None)


def estimate_difference(baseline: JackknifeScores, candidate: JackknifeScores) -> Estimate:
    """Return the candidate's mean score minus the baseline's, paired by text."""
    return _estimate_weighted_sum([baseline, candidate], [-1, 1], (-1, 1))


def _estimate_weighted_sum(
    results: Sequence[JackknifeScores], weights: Sequence[int], bounds: tuple[int, int]
) -> Estimate:
    """Apply a t-test in which texts and seeds are both random effects.

    The text is the sampling unit, so neither several aspects per text nor several seeds per result
    count as independent observations. The degrees of freedom are Satterthwaite's.
    """
    from scipy.stats import t

    terms = list(zip(weights, results, strict=True))
    value = float(sum(weight * result.scores.mean() for weight, result in terms))
    influences = np.sum([weight * result.influences.mean(axis=0) for weight, result in terms], 0)
    text_count = len(influences)
    if text_count < 2:
        return Estimate(value, None, None)
    # The jackknife variance, plus that of one more changed text. Without the second term, a small
    # slice in which every text changed alike would have zero variance.
    text_variance = (text_count - 1) * influences.var() + 1 / text_count**2
    seed_variance, residual_variance, seed_df = _estimate_seed_variances(results)
    # text_variance already includes the residual, so only the excess over it is added.
    variance = text_variance + max(seed_variance - residual_variance, 0)
    df = variance**2 / (text_variance**2 / (text_count - 1) + seed_variance**2 / seed_df)
    interval = t.interval(1 - SIGNIFICANCE_LEVEL, df, value, variance**0.5)
    low, high = map(float, np.clip(interval, *bounds))
    return Estimate(value, (low, high), float(2 * t.sf(abs(value) / variance**0.5, df)))


def _estimate_seed_variances(results: Sequence[JackknifeScores]) -> tuple[float, float, int]:
    """Return the sum's variance over seeds, its residual part, and their degrees of freedom.

    The residual is due to independent noise in each text, and the rest to seed-wide effects. The
    results share one pooled estimate. Both variances are 0 if each result has one seed.
    """
    df = max(sum(len(result.scores) - 1 for result in results), 1)
    scale = sum(1 / len(result.scores) for result in results) / df
    seed_squares = residual_squares = 0.0
    for scores, influences in results:
        residuals = influences - influences.mean(axis=0)  # (seeds, texts)
        seed_squares += len(scores) * scores.var()
        residual_squares += (influences.shape[1] - 1) * residuals.var(axis=1).sum()
    return scale * seed_squares, scale * residual_squares, df
