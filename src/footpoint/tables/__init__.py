"""Files, data frames and formulas, turned into named rows. `dataset.read_dataset` is the way in.

`inputs` opens each table as a `source` (`text`, `workbook` or `columnar`), which yields pieces of raw cells.
`choice` settles the columns from the top of the table. A parser turns each piece into a `batch` of values, and
`batches` makes passes over those, of which the first leaves a `tally` and finds any `totals`. `learn` completes
the `design` from the batches, and the design turns each into a block of A and B.
"""
