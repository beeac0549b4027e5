"""The products of a block's columns, by the fastest of three means: its entries, compiled panels, or BLAS."""

from itertools import combinations_with_replacement

import numpy as np

from footpoint.arrays import Floats, Matrix, transposed_product
from footpoint.rows import Block
from footpoint.rows.threads import tree_reduce

SMALL_VALUES = 1 << 19
"""Up to this many numbers, a well-conditioned problem is solved without loading the compiler."""

KERNEL_COLUMNS = 256
"""Beyond this many columns BLAS is as fast as the compiled plain kernel."""

KERNEL_TARGETS = 1024
"""Beyond this many targets BLAS is faster, if it can read them where they lie."""

SPARSE_DENSITY = 0.12
"""With fewer non-zero entries than this share, skipping zeros beats multiplying them."""

SLAB_VALUES = 1 << 16
"""Numbers copied for one call of BLAS, so that they are still in cache when it reads them."""

SHORT_ROW = 8
"""NumPy starts a loop for each row, so rows up to this long are copied to columns."""


def products(block: Block, shift: Floats, top: int, extended: bool, compiled: bool) -> tuple[Floats, Floats, int]:
    """For Z = √w·([A 0 B] − shift): the first `top` rows of ZᵀZ, B's part of its diagonal, and `Moments.terms`."""
    if block.sparse or (extended and mostly_zero(block.A)):
        return _by_entries(block, shift, top, extended)
    in_place = block.B.shape[1] > KERNEL_TARGETS and block.weights is None and not shift[top:].any()
    if extended or (compiled and top <= KERNEL_COLUMNS and not in_place):
        return *_by_panels(block, shift, top, extended), 0
    return *_by_blas(block, shift, top), 0


def mostly_zero(A: Matrix) -> bool:
    """Whether skipping zeros would pay, judged by a few rows."""
    if not isinstance(A, np.ndarray):
        return True
    some = A[:: len(A) // 32 | 1]
    return bool(np.count_nonzero(some) < SPARSE_DENSITY * some.size)


def floating(A: Matrix) -> Matrix:
    """A in a type that the kernels read."""
    native = not isinstance(A, np.ndarray) or (A.dtype in (np.float64, np.float32) and A.flags.aligned)
    return A if native else A.astype(np.float64)


def _by_panels(block: Block, shift: Floats, top: int, extended: bool) -> tuple[Floats, Floats]:
    from footpoint.kernels.gram import gram

    sums, squares = gram(floating(block.A), np.asarray(block.B, np.float64), block.weights, shift, top, extended)
    return sums[: 1 + extended], squares[: 1 + extended]


def _by_entries(block: Block, shift: Floats, top: int, extended: bool) -> tuple[Floats, Floats, int]:
    from footpoint.kernels.scatter import scattered_gram
    from footpoint.kernels.sparse import sparse_gram

    A, B, n = floating(block.A), np.asarray(block.B, np.float64), block.A.shape[1]
    if extended or shift[:n].any():
        sums, terms = sparse_gram(A, B, block.weights, shift, top)[: 1 + extended], 0
    else:
        high, terms = scattered_gram(A, B, block.weights, shift, top)
        sums = high[None]
    corner = Block(B[:, :0], B, block.weights), shift[n:], top - n
    sums[:, n:, n:], squares = _by_panels(*corner, extended) if extended else _by_blas(*corner)
    return sums, squares, terms


def _by_blas(block: Block, shift: Floats, top: int) -> tuple[Floats, Floats]:
    (m, n), columns, k = block.A.shape, len(shift), block.B.shape[1]
    spans = slice(0, n), slice(n, columns - k), slice(columns - k, columns)
    matrices = block.A, np.broadcast_to(0.0, (m, columns - k - n)), block.B
    pieces = [(span, M) for span, M in zip(spans, matrices, strict=True) if M.shape[1]]
    in_place = block.weights is None and not shift[:n].any() and block.A.dtype == np.float64
    height = max(SLAB_VALUES // max(columns, 1), (16 if in_place else 4) * top, 1)

    def slab(start: int) -> tuple[Floats, Floats]:
        rows, gram = slice(start, start + height), np.zeros((top, columns))
        roots = None if block.weights is None else np.sqrt(block.weights[rows, None])
        parts = [(span, _weighed(M[rows], shift[span], roots)) for span, M in pieces]
        for (down, Y), (across, Z) in combinations_with_replacement(parts, 2):
            if down.start < top and 1 in (Y.shape[1], Z.shape[1]) and Y is not Z:
                gram[down, across] = transposed_product(Y, Z)
            elif down.start < top:
                np.matmul(Y.T, Z, out=gram[down, across])
        return gram, np.einsum("ij,ij->j", parts[-1][1], parts[-1][1]) if k else np.empty(0)

    with np.errstate(all="ignore"):
        slabs = map(slab, range(0, max(m, 1), height))
        gram, squares = tree_reduce(lambda x, y: (x[0] + y[0], x[1] + y[1]), slabs)
    return gram[None], squares[None]


def _weighed(M: Matrix, shift: Floats, roots: Floats | None) -> Floats:
    """roots·(M − shift) for BLAS to read: M itself if that will do."""
    if roots is None and not shift.any() and M.dtype == np.float64 and M.flags.aligned and M.itemsize in M.strides:
        return M  # type: ignore[no-any-return]
    Z: Floats = np.subtract(M, shift, dtype=np.float64, order="F" if len(shift) <= SHORT_ROW else "K")
    return Z if roots is None else np.multiply(Z, roots, out=Z)
