"""Data as numbered blocks of rows. Every pass over data is written once, against `Rows`."""

from footpoint.rows.base import Access, Rows
from footpoint.rows.block import Block
from footpoint.rows.memory import ArrayRows

__all__ = ["Access", "ArrayRows", "Block", "Rows"]
