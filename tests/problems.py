"""Test problems, and their exact solutions in rational arithmetic."""

import collections
import itertools

import numpy as np
from flint import fmpq, fmpq_mat


def conditioned(m, n, condition, seed=0):
    """A matrix whose singular values fall evenly, on a log scale, from 1 to 1/condition."""
    rng = np.random.default_rng(seed)
    rank = min(m, n)
    U, V = np.linalg.qr(rng.normal(size=(m, rank)))[0], np.linalg.qr(rng.normal(size=(n, rank)))[0]
    return (U * np.geomspace(1, 1 / condition, rank)) @ V.T


def targets(A, residual, k=1, seed=1):
    """B = AX plus a part perpendicular to A's columns, `residual` times as long."""
    rng = np.random.default_rng(seed)
    fit = A @ (rng.normal(size=(A.shape[1], k)) / np.linalg.norm(A, axis=0)[:, None])
    noise, Q = rng.normal(size=fit.shape), np.linalg.qr(A)[0]
    noise -= Q @ (Q.T @ noise)
    return fit + residual * noise * np.linalg.norm(fit, axis=0) / np.linalg.norm(noise, axis=0)


def rational(M):
    M = np.asarray(M, dtype=float)
    return fmpq_mat(*M.shape, [fmpq(*value.as_integer_ratio()) for value in M.ravel().tolist()])


def rounded(M):
    return np.array([int(value.p) / int(value.q) for value in M.entries()]).reshape(M.nrows(), M.ncols())


def exact_gram(Z):
    """ZᵀZ for any number of rows: Z is cut into whole numbers of 20 bits, whose products BLAS adds exactly."""
    n, exponents = Z.shape[1], np.frexp(np.abs(Z).max(axis=0))[1]
    sums = collections.defaultdict(int)
    for start in range(0, len(Z), 4096):
        rest, slices = np.ldexp(Z[start : start + 4096], -exponents), []
        while rest.any():
            slices.append(np.rint(rest * 2.0**20))
            rest = rest * 2.0**20 - slices[-1]
        for (i, left), (j, right) in itertools.combinations_with_replacement(enumerate(slices, 1), 2):
            product = (left.T @ right).astype(np.int64)
            sums[i, j, start >> 21] += product if i == j else product + product.T
    depth = max(i + j for i, j, _ in sums)
    whole = sum(part.astype(object) << 20 * (depth - i - j) for (i, j, _), part in sums.items())
    scale = rational(np.diag(np.ldexp(1.0, exponents)))
    return scale * fmpq_mat(n, n, whole.ravel().tolist()) * scale / 2 ** (20 * depth)


class Exact:
    """The exact weighted ridge solution of the numbers as stored, for columns of full rank."""

    def __init__(self, A, B, intercept=False, weights=None, ridge=0.0):
        A, B = np.asarray(A, dtype=float), np.asarray(B, dtype=float).reshape(len(B), -1)
        (m, n), w = A.shape, np.ones(len(A)) if weights is None else np.asarray(weights, dtype=float)
        Z = np.column_stack([A, np.ones((m, int(intercept))), B])
        moments = exact_gram(Z) if weights is None else _scale_rows(rational(Z), w).transpose() * rational(Z)
        left, right = np.split(np.eye(Z.shape[1]), [n + intercept])
        left, right = rational(left), rational(right)
        gram = left * moments * left.transpose() + rational(np.diag([ridge] * n + [0.0] * intercept))
        X = gram.solve(left * moments * right.transpose())
        residual = right.transpose() - left.transpose() * X
        self.X, self.intercept = rounded(X)[:n], rounded(X)[n] if intercept else np.zeros(B.shape[1])
        self.rss = rounded(residual.transpose() * moments * residual).diagonal()
        self.gram, self.dof = gram, np.count_nonzero(w) - n - intercept
        self.lengths = np.hypot(_lengths(A, w, intercept), np.sqrt(ridge))
        self.target_lengths = _lengths(B, w, intercept)

    def stderr(self):
        """Of the coefficients, then of the intercept if there is one."""
        return np.sqrt(np.outer(rounded(self.gram.inv()).diagonal(), self.rss / self.dof))

    def error(self, X):
        return promised_error(X, self.X, self.lengths, self.target_lengths)


def promised_error(X, exact, lengths, target_lengths):
    """‖D(x − x*)‖ / max(‖Dx*‖, ‖b‖) for the worst target."""
    D = lengths[:, None]
    size = np.maximum(np.linalg.norm(D * exact, axis=0), target_lengths)
    return (np.linalg.norm(D * (np.reshape(X, exact.shape) - exact), axis=0) / size).max()


def shortest_error(X, left, right, B):
    """The error against the exact minimum-norm solution for A = left @ right, both of full rank."""
    F, G = rational(left), rational(right)
    fit = (F.transpose() * F).solve(F.transpose() * rational(B))
    exact = rounded(G.transpose() * (G * G.transpose()).solve(fit))
    return promised_error(X, exact, np.linalg.norm(left @ right, axis=0), np.linalg.norm(B, axis=0))


def _scale_rows(M, weights):
    factors = [fmpq(*weight.as_integer_ratio()) for weight in weights.tolist()]
    width = M.ncols()
    return fmpq_mat(M.nrows(), width, [value * factors[i // width] for i, value in enumerate(M.entries())])


def _lengths(M, weights, centre):
    for _ in range(2 * centre):
        M = M - np.average(M, axis=0, weights=weights)
    return np.sqrt(weights @ M**2)
