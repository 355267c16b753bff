"""Confidence intervals."""

from scipy.special import stdtrit

from rl.runtime.score import Score

Interval = tuple[float, float]


def ci95(score: Score) -> Interval:
    """Student's t interval for a mean of at least two values."""
    assert score.standard_error is not None
    radius = float(stdtrit(score.episodes - 1, 0.975)) * score.standard_error
    return score.mean_return - radius, score.mean_return + radius
