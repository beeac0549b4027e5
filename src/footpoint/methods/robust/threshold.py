"""Huber's threshold, and the search for the one that agrees with the residuals of its own fit."""

from math import copysign, inf, log1p, sqrt

TUNING = 1.345
"""The threshold in robust scales. On Gaussian noise it keeps 95% of least squares' efficiency."""

GAUSSIAN_MEDIAN = 0.6744897501960817
"""The median of |r| for standard Gaussian noise."""

MEDIANS = TUNING / GAUSSIAN_MEDIAN
"""The threshold in median residuals."""

FIRST_FALL, STEEPEST_FALL = 1 / 8, 1e-8
"""The limits on the ratio of one threshold to the last. A fit is hard to find from far outside its threshold."""

DOUBTS = 3
"""Fits are not converged when they set the bracket, so an end that is contradicted this often is tried again."""

NARROWEST = 1e-13
"""The relative width at which a bracket has found the threshold, whatever gap is left."""

EDGE = 1 / 64
"""A proposal within this share of the bracket from its far end would only repeat what was found there."""


class Search:
    """The secant method, kept within a bracket, on the gap between a threshold and the one that its fit asks for."""

    def __init__(self) -> None:
        self.low, self.high = 0.0, inf
        self.last: tuple[float, float] | None = None
        self.fall, self.doubts = FIRST_FALL, 0

    @property
    def closed(self) -> bool:
        """The gap changes sign here, too steeply to be brought to zero."""
        return self.misled and self.high <= self.low * (1 + NARROWEST)

    @property
    def misled(self) -> bool:
        """Trying an end again has not helped, so from now on only converged fits may set the bracket."""
        return self.doubts == 3 * DOUBTS

    def slow_down(self) -> None:
        """The fit did not follow the last change at once."""
        self.fall = FIRST_FALL

    def next(self, threshold: float, gap: float) -> float:
        if gap > 0:
            self.low, self.high = threshold, self.high if self.high > threshold else inf
        else:
            self.low, self.high = self.low if self.low < threshold else 0.0, threshold
        # A penalty can crush the fit under some threshold, and so make the gap far too steep to interpolate.
        gap = threshold * log1p(gap / threshold) if gap > 0 else gap
        least = threshold * self.fall
        proposal = min(max(threshold + self._change(threshold, gap), least), 4 * threshold + gap)
        self.fall = max(self.fall**2, STEEPEST_FALL) if proposal == least else FIRST_FALL
        self.last = threshold, gap
        far = self.high if gap > 0 else self.low
        if far in (0.0, inf) or (proposal - threshold) / (far - threshold) < 1 - EDGE:
            return proposal
        if not self.misled:
            self.doubts += 1
            if self.misled:
                self.low, self.high = 0.0, inf
            if self.misled or self.doubts % DOUBTS == 0:
                return far
        return sqrt(self.low) * sqrt(self.high)

    def _change(self, threshold: float, gap: float) -> float:
        if self.last is None or self.last[0] == threshold:
            return gap
        moved = threshold - self.last[0]
        slope = (gap - self.last[1]) / moved
        return -gap / slope if slope < 0 else copysign(max(abs(gap), 2 * abs(moved)), gap)
