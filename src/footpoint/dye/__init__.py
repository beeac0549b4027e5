"""The dye house."""
