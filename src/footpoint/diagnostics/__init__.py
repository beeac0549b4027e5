"""Inference, influence and findings, as data."""
