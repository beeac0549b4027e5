"""A summary that grows batch by batch.

Adding to a summary costs O(n·(n + k)) however few the rows, and only many rows can occupy several threads. So small
batches are checked and copied at once, and summarised together.
"""

from typing import Any

import numpy as np

from footpoint.api.summary import Summary, summarize
from footpoint.rows.inputs import as_rows
from footpoint.rows.memory import BLOCK_VALUES


class RunningSummary:
    """It starts from a summary, whose shape and kind later batches keep. A pickle of it holds no rows."""

    def __init__(self, first: Summary) -> None:
        n, k = first.moments.n, first.moments.k
        height = BLOCK_VALUES // (n + k)
        self._room = np.empty((height, n)), np.empty((height, k)), np.empty(height)
        """For A, B and the weights of the rows that wait."""
        self._state = first, 0
        """The summary so far, and how many rows wait: one value, so that threads can ask for the total at once."""

    def add(self, A: Any, B: Any, weights: Any) -> None:
        """The arguments are those of `summarize`. A batch that it would refuse changes nothing."""
        (summary, waiting), (rows, vector), height = self._state, as_rows(A, B, weights), len(self._room[0])
        block = rows.load()
        alike = (rows.n, rows.k, vector) == (summary.moments.n, summary.moments.k, summary.vector)
        if not alike or block.sparse or np.ndim(weights) > 1 or len(block) > height // 2:
            self._state = _extended(summary, A, B, weights), waiting
            return
        if waiting + len(block) > height:
            summary, waiting = self.total(), 0
        for room, values in zip(self._room, (block.A, block.B, 1 if weights is None else block.weights), strict=True):
            room[waiting : waiting + len(block)] = values
        if not all(np.isfinite(np.einsum("ij->", room[waiting : waiting + len(block)])) for room in self._room[:2]):
            block.require_finite()  # a sum is several times as fast, but may only have overflowed
        self._state = summary, waiting + len(block)

    def total(self) -> Summary:
        summary, waiting = self._state
        if waiting:
            A, B, weights = (room[:waiting] for room in self._room)
            summary = _extended(summary, A, B[:, 0] if summary.vector else B, None if (weights == 1).all() else weights)
            self._state = summary, 0
        return summary

    def __reduce__(self) -> tuple[Any, ...]:
        return RunningSummary, (self.total(),)


def _extended(summary: Summary, A: Any, B: Any, weights: Any) -> Summary:
    return summary + summarize(A, B, weights=weights, target_covariance=summary.moments.has_covariance)
