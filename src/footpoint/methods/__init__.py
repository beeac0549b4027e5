"""One file for each member of the least-squares family."""
