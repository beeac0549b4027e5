"""Compiled loops. They hold no policy, and importing one loads Numba, so callers import them late."""
