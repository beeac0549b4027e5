"""Files, data frames and formulas, turned into named rows. `dataset.read_dataset` is the way in.

`inputs` opens each table as a `source`, which yields pieces of raw cells. `choice` settles the columns from
the top of the table. A parser turns each piece into a `batch` of values, `batches` makes passes over those,
`learn` completes the `design` from them, and the design turns each batch into a block of A and B.
"""
