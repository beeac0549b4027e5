"""Huber's threshold, and the search for the one that agrees with the residuals of its own fit."""

from math import copysign, inf, sqrt

TUNING = 1.345
"""The threshold in robust scales. On Gaussian noise it keeps 95% of least squares' efficiency."""

GAUSSIAN_MEDIAN = 0.6744897501960817
"""The median of |r| for standard Gaussian noise."""

MEDIANS = TUNING / GAUSSIAN_MEDIAN
"""The threshold in median residuals."""

FIRST_FALL, STEEPEST_FALL = 1 / 8, 1e-8
"""The limits on the ratio of one threshold to the last. A fit is hard to find from far outside its threshold."""

STEEPEST_GAP = 64.0
"""A bracket across which the gap changes faster than this was set by a fit that had not converged."""


class Search:
    """The secant method, kept within a bracket, on the gap between a threshold and the one that its fit asks for."""

    def __init__(self) -> None:
        self.low, self.high = 0.0, inf
        self.last: tuple[float, float] | None = None
        self.fall = FIRST_FALL

    def slow_down(self) -> None:
        """The fit did not follow the last change at once."""
        self.fall = FIRST_FALL

    def next(self, threshold: float, gap: float) -> float:
        change = gap
        if self.last is not None and self.last[0] != threshold:
            moved = threshold - self.last[0]
            slope = (gap - self.last[1]) / moved
            change = -gap / slope if slope < 0 else copysign(max(abs(gap), 2 * abs(moved)), gap)
        self.last = threshold, gap
        self.low, self.high = (threshold, self.high) if gap > 0 else (self.low, threshold)
        if STEEPEST_GAP * (self.high - self.low) < abs(gap):
            self.low, self.high, change = 0.0, inf, gap
        least = threshold * self.fall
        proposal = min(max(threshold + change, least), 4 * threshold + gap)
        self.fall = max(self.fall**2, STEEPEST_FALL) if proposal == least else FIRST_FALL
        return proposal if self.low <= proposal <= self.high else sqrt(self.low) * sqrt(self.high)
