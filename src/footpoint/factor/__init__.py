"""From rows to a factor: the moments, their precision, rank and refinement."""
