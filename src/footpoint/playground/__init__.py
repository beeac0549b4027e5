"""An interactive page on loopback."""
