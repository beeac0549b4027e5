"""Every pair of options on every kind of rows: the answer is optimal, or the pair is refused with a reason."""

import itertools

import dask.array as da
import numpy as np
import pytest
import scipy.optimize
import scipy.sparse

import footpoint as fp
from footpoint.api.options import Options
from footpoint.api.solve import solve_rows
from footpoint.rows import Block
from tests.streams import StreamRows

M, N, K = 90, 5, 3
RNG = np.random.default_rng(0)
A = (RNG.normal(0.5, 1, (M, N)) * (RNG.random((M, N)) < 0.8)) * [1, 3, 0.5, 2, 8]
B = A @ RNG.normal(size=(N, K)) + 1 + 0.3 * RNG.standard_t(3, (M, K))
HOLES = RNG.random((M, K)) < 0.1

CHOICES = {
    "intercept": {"intercept": True},
    "weights": {"weights": RNG.integers(4, size=M) * 0.7},
    "cell weights": {"weights": RNG.integers(4, size=(M, K)) * 0.7},
    "ridge": {"ridge": 7.0},
    "ridges": {"ridge": [0.0, 3.0, 50.0]},
    "auto ridge": {"ridge": "auto"},
    "components": {"components": 3},
    "auto components": {"components": "auto"},
    "target components": {"target_components": 2},
    "bounds": {"bounds": (-0.2, [1, 1, np.inf, 0.1, 0.5])},
    "clip": {"clip": True},
    "huber": {"loss": "huber"},
    "absolute": {"loss": "absolute"},
    "total": {"loss": "total"},
    "missing": {"missing": "drop"},
}

REFUSED = {
    *itertools.product(
        ["components", "auto components", "target components"], ["bounds", "huber", "absolute", "total"]
    ),
    *itertools.product(["ridge", "ridges", "auto ridge", "bounds"], ["absolute", "total"]),
    *itertools.product(["cell weights"], ["target components", "total"]),
    *itertools.product(["target components", "total"], ["missing"]),
    ("auto ridge", "huber"),
    ("bounds", "clip"),
}

PAIRS = [(a, b) for a, b in itertools.combinations(CHOICES, 2) if not CHOICES[a].keys() & CHOICES[b].keys()]


def streamed(A, B, weights=None, **options):
    whole = Block(A, B, weights)
    return solve_rows(StreamRows(lambda: (whole[at : at + 25] for at in range(0, M, 25))), Options(**options))


KINDS = {
    "dense": fp.solve,
    "sparse": lambda A, B, **options: fp.solve(scipy.sparse.csc_array(A), B, **options),
    "stream": streamed,
    "dask": lambda A, B, **options: fp.solve(da.from_array(A, (50, N)), B, **options),
}


def assert_optimal(solution, B, options):
    """By each method's own conditions or definition, worked out with NumPy and SciPy alone."""
    W = np.broadcast_to(np.reshape(options.get("weights", np.ones(M)), (M, -1)), B.shape) * ~np.isnan(B)
    B, centre, loss = np.nan_to_num(B), options.get("intercept", False), options.get("loss", "squared")
    R = B - solution.predict(A)
    assert solution.rss == pytest.approx((W * R**2).sum(axis=0), rel=1e-9)
    for t, (w, x, r, ridge) in enumerate(
        zip(W.T, solution.coef.T, R.T, np.broadcast_to(solution.ridge, K), strict=True)
    ):
        Z = np.sqrt(w)[:, None] * (np.hstack([A, B]) - centre * np.average(np.hstack([A, B]), axis=0, weights=w))
        columns = np.column_stack([A, np.ones((M, int(centre)))])
        if loss == "absolute":  # the dual problem has the same optimum
            dual = scipy.optimize.linprog(
                -B[:, t], A_eq=columns.T, b_eq=0 * columns[0], bounds=np.column_stack([-w, w])
            )
            assert w @ np.abs(r) == pytest.approx(-dual.fun, rel=1e-9)
        elif loss == "total":
            V = np.linalg.svd(Z)[2].T
            assert x == pytest.approx((-V[:N, N:] @ np.linalg.inv(V[N:, N:]))[:, t], abs=1e-9)
        elif solution.components is not None or solution.target_components:
            V = np.linalg.svd(Z[:, :N])[2][: np.broadcast_to(solution.components, K)[t]].T
            Q = np.linalg.svd(Z[:, N:])[2][: solution.target_components].T
            C, ridges = Z[:, :N] @ V, np.broadcast_to(solution.ridge, K)
            X = [V @ np.linalg.solve(C.T @ C + ridges[j] * np.eye(len(V.T)), C.T @ Z[:, N + j]) for j in range(K)]
            assert x == pytest.approx((np.transpose(X) @ Q @ Q.T)[:, t], abs=1e-9)
        else:
            cut = 1.345 * solution.scale[t] * w if loss == "huber" else np.inf
            descent = columns.T @ np.clip(w * r, -cut, cut) - ridge * np.append(x, [0] * centre)
            lower, upper = options.get("bounds", (-np.inf, np.inf))
            assert ((lower <= x) & (x <= upper)).all()
            descent[:N][((x == lower) & (descent[:N] < 0)) | ((x == upper) & (descent[:N] > 0))] = 0
            assert descent == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("pair", PAIRS, ids="+".join)
def test_each_pair_is_solved_or_refused(pair, kind):
    options, solve = CHOICES[pair[0]] | CHOICES[pair[1]], KINDS[kind]
    targets = np.where(HOLES, np.nan, B) if "missing" in pair else B
    if pair in REFUSED:
        with pytest.raises(fp.InputError, match=r"cannot be combined|needs a numeric ridge|all targets together"):
            solve(A, targets, **options)
        return
    before = A.copy(), targets.copy()
    solution = solve(A, targets, **options)
    if "clip" in pair:
        chosen = {"ridge": solution.ridge, "components": solution.components, "clip": False}
        clipped, solution = solution, solve(A, targets, **options | chosen)
        assert clipped.coef == pytest.approx(solution.coef.clip(0), abs=1e-9)
    assert_optimal(solution, targets, options)
    np.testing.assert_equal((A, targets), before)
