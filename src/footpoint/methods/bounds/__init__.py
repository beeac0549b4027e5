"""Behind least squares between bounds: the search on a `quadratic`, the `shortest` answer, and `wide` matrices."""
