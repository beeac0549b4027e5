"""Rows in blocks of a test's own choosing, which behave as a large file's do."""

import operator

from footpoint.rows import Access, ArrayRows, Rows
from footpoint.rows.threads import threaded_map, tree_reduce


class StreamRows(Rows):
    """`read` starts a pass and yields blocks with their row numbers. Peeking at the first costs no extra pass."""

    count, access = None, Access.REREAD

    def __init__(self, read):
        self._read, self._begun = read, list(read())
        self._first = ArrayRows(self._begun[0])
        self.n, self.k = self._first.n, self._first.k

    def reduce(self, function, combine=operator.add):
        blocks, self._begun = self._begun or self._read(), None
        return tree_reduce(combine, threaded_map(function, blocks))

    def sample(self, size):
        return self._first.sample(size)
