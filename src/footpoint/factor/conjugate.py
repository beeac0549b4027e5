"""Preconditioned conjugate gradients, and the preconditioners for sparse normal equations."""

from collections.abc import Callable

import numpy as np

from footpoint.arrays import Floats, Matrix, ratio

type Operator = Callable[[Floats], Floats]

MOST_FILL = 3e8
"""Entries in the band of a reordered AᵀA. Its sparse factor has no more, and usually far fewer."""

SHIFT = 1e-13
"""Added to the unit diagonal, so that dependent columns have a factor too."""


def conjugate_gradients(
    apply: Operator, precondition: Operator, G: Floats, reduction: float, steps: int
) -> tuple[Floats, int, bool]:
    """X with apply(X) ≈ G, the steps taken, and whether every column's residual fell by `reduction`.

    `apply` is positive semi-definite and G is in its range. Columns are independent, and stop one by one.
    """
    residual = G.copy(order="F")  # NumPy is slow along short rows
    X, direction = np.zeros_like(residual), np.asfortranarray(precondition(residual))
    size = np.einsum("ij,ij->j", residual, direction)
    goal = reduction**2 * size
    for step in range(steps):
        active = size > goal
        if not active.any():
            return X, step, True
        direction *= active
        image = apply(direction)
        length = ratio(size, np.einsum("ij,ij->j", direction, image))
        X += length * direction
        residual -= length * image
        preconditioned = precondition(residual)
        previous, size = size, np.einsum("ij,ij->j", residual, preconditioned)
        direction *= ratio(size, previous)
        direction += preconditioned
    return X, steps, bool((size <= goal).all())


def factored(A: Matrix, weights: Floats, scale: Floats, ridge: float) -> Operator | None:
    """A solve with the sparse factor of AᵀWA + λI, or None if that might not fit. `scale` is 1 / column norm."""
    from scipy.sparse import csgraph, diags_array, linalg

    if (np.diff(A.indptr) ** 2.0).sum() > MOST_FILL:
        return None
    scaled = diags_array(np.sqrt(weights)) @ A @ diags_array(scale)
    gram = (scaled.T @ scaled + diags_array(ridge * scale**2 + SHIFT)).tocsr()
    # A few dense columns, such as a constant, would widen the band but add little fill.
    thin = np.diff(gram.indptr) <= 10 * np.sqrt(len(scale))
    part = gram[thin][:, thin]
    order = csgraph.reverse_cuthill_mckee(part, symmetric_mode=True)
    part = part[order][:, order].tocsc()
    band = np.arange(len(order)) - np.minimum.reduceat(part.indices, part.indptr[:-1]) if len(order) else order
    if band.sum(dtype=float) + (~thin).sum() * float(len(scale)) > MOST_FILL:
        return None
    factor = linalg.splu(gram.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options={"SymmetricMode": True})
    return lambda G: scale[:, None] * factor.solve(scale[:, None] * G)
