"""The iterations behind the robust losses.

Huber's loss is minimised by `newton`. Each of its steps reads the rows in a `survey`, which estimates their
`median` residual; it then moves the `threshold`, and solves with the `curvature`. The absolute loss is minimised
by `interior_point`, on `bands` of the rows of a `design`.
"""
