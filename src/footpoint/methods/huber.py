"""Huber's loss: squared for small residuals and absolute for large ones."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Huber:
    threshold: float | None = None
