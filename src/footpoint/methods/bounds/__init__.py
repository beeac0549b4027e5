"""Behind least squares between bounds: the search on a `quadratic`, and its use on a `wide` matrix."""
