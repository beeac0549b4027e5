import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import footpoint as fp
from tests.problems import Exact, conditioned, targets

TYPES = [np.float64, np.float32, np.int64, np.uint8, np.bool_, np.complex128, np.complex64]

LAYOUTS = [
    np.asarray,
    np.asfortranarray,
    np.ndarray.tolist,
    lambda M: M[::-1].copy()[::-1],
    lambda M: np.repeat(M, 2, axis=-1)[..., ::2],
    lambda M: M.astype(M.dtype.newbyteorder()),
]


def values(rng, shape, dtype):
    M = rng.uniform(0, 9, shape) + (1j * rng.normal(size=shape) if np.dtype(dtype).kind == "c" else 0)
    return M > 4 if dtype is np.bool_ else M.astype(dtype)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.integers(0, 9),
    st.integers(0, 6),
    st.sampled_from([(), (0,), (1,), (3,)]),
    st.sampled_from(TYPES),
    st.sampled_from(TYPES),
    st.sampled_from(LAYOUTS),
)
def test_shapes_types_and_values_are_numpys(m, n, tail, a_type, b_type, layout):
    rng = np.random.default_rng(m + 10 * n)
    a, b = values(rng, (m, n), a_type), values(rng, (m, *tail), b_type)
    a, b = (layout(a), layout(b)) if m else (a, b)
    ours, theirs = fp.lstsq(a, b), np.linalg.lstsq(a, b, rcond=1e-13)
    deficient = theirs[2] < n < m
    for index, (mine, other) in enumerate(zip(ours, theirs, strict=True)):
        assert mine.dtype == other.dtype
        if index == 1 and deficient:
            assert mine.shape == (tail or (1,))
        elif index != 3 or tail != (0,):
            assert mine.shape == other.shape
            tolerance = 1e-5 if mine.dtype.char in "fF" else 1e-9
            assert mine == pytest.approx(other, rel=tolerance, abs=tolerance)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
@pytest.mark.parametrize("collinear", [False, True])
def test_any_strides_through_the_kernels(layout, dtype, collinear):
    rng = np.random.default_rng(0)
    A, X = rng.integers(-99, 99, (20_000, 19)), rng.integers(-9, 9, (19, 17)).astype(float)
    A[:, 1] += 10_000 * collinear * A[:, 0]
    B = A @ X
    a = A.astype(dtype)
    a.flags.writeable = False
    assert np.abs(fp.lstsq(layout(a), layout(B))[0] - X).max() < 1e-11


def test_the_residual_sum_is_given_at_deficient_rank():
    x, residuals, rank, s = fp.lstsq(np.ones((3, 2)), [1, 2, 3])
    assert [*x, *residuals, rank, *s] == pytest.approx([1, 1, 2, 1, np.sqrt(6), 0])


@pytest.mark.parametrize("rcond", [1e-1, 1e-3, 1e-6, 0, -1])
@pytest.mark.parametrize("shape", [(30, 6), (6, 30)])
@pytest.mark.parametrize("unit", [1, 1 + 1j])
def test_rcond_means_what_it_means_in_numpy(rcond, shape, unit):
    A, b = conditioned(*shape, 3e7) * unit, np.arange(shape[0], dtype=float)
    (x, _, rank, s), (expected, _, expected_rank, expected_s) = fp.lstsq(A, b, rcond), np.linalg.lstsq(A, b, rcond)
    assert rank == expected_rank
    assert np.linalg.norm(x - expected) <= 1e-6 * np.linalg.norm(expected)
    assert s == pytest.approx(expected_s, rel=1e-7)


def test_a_tiny_rcond_keeps_what_the_default_drops():
    A = conditioned(50, 3, 5e13)
    assert (fp.lstsq(A, A[:, 0])[2], fp.lstsq(A, A[:, 0], rcond=1e-15)[2]) == (2, 3)


def test_many_complex_targets():
    rng = np.random.default_rng(0)
    A, X = values(rng, (60, 5), complex), values(rng, (5, 800), complex)
    noise = values(rng, (60, 800), complex)
    noise -= A @ np.linalg.lstsq(A, noise)[0]
    x, residuals, rank, _ = fp.lstsq(A, A @ X + noise)
    assert (rank, residuals.dtype) == (5, np.float64)
    assert np.abs(x - X).max() < 1e-12
    assert residuals == pytest.approx((np.abs(noise) ** 2).sum(axis=0))
    solution = fp.solve(A, A @ X + noise)
    assert (solution.rank, solution.dof) == (5, 55)
    assert np.abs(solution.coef - X).max() < 1e-12
    variances = np.linalg.inv(A.conj().T @ A).diagonal().real
    assert solution.stderr == pytest.approx(np.sqrt(np.outer(variances, residuals / 55)))


@pytest.mark.parametrize("condition", [1, 8, 1e3, 1e10])
@pytest.mark.parametrize("residual", [0, 1e-7, 10])
def test_tiny_problems_keep_the_promise(condition, residual):
    A = conditioned(40, 3, condition) * [1, 1e5, 1e-3]
    B = targets(A, residual, k=2)
    (X, sums, _, s), exact = fp.lstsq(A, B), Exact(A, B)
    assert exact.error(X) <= 1e-12
    assert s[0] == pytest.approx(np.linalg.norm(A, 2), rel=1e-12)
    assert sums == pytest.approx(exact.rss, rel=1e-8, abs=1e-28 * np.sum(B**2))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("shape", [(6, 3), (3, 6), (70_000, 9)])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_a_non_finite_cell_is_named(bad, shape, dtype):
    A, b = np.ones(shape, dtype), np.ones(shape[0], dtype)
    b[-1] = bad
    with pytest.raises(np.linalg.LinAlgError, match=rf"B\[{shape[0] - 1}, 0\]"):
        fp.lstsq(A, b)
    A[2, 1] = bad
    with pytest.raises(fp.InputError, match=r"A\[2, 1\]"):
        fp.lstsq(A, np.ones(shape[0]))


def test_rcond_as_an_array_and_float32_residuals_out_of_range():
    x, residuals, rank, _ = fp.lstsq(np.float32([[1, 0], [0, 1e-3], [0, 0]]), np.float32([2, 1, 1e30]), np.array(0.1))
    assert (x.tolist(), residuals.tolist(), rank) == ([2, 0], [np.inf], 1)


def test_a_masked_cell_among_objects_is_missing():
    with pytest.raises(fp.InputError, match=r"A\[1, 0\] is nan"):
        fp.lstsq(np.ma.array([[1], [2]], mask=[[False], [True]], dtype=object), [1, 2])
