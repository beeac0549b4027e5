"""Folds, error curves and the choices behind "auto"."""
