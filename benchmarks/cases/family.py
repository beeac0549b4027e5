"""Missing cells, total least squares and the operators, beside what one would write with NumPy."""

import numpy as np

import footpoint as fp
from benchmarks.harness import Contest, case
from benchmarks.problems import gaussian


def difference_from(expected):
    return lambda found: float(np.abs(found - expected).max() / np.abs(expected).max())


def missing(name, m, n, k, known, ridge=0.0):
    @case(f"{m:,}×{n}×{k:,}, {name}")
    def build():
        A, B = gaussian(m, n, k)
        B[np.random.default_rng(1).random(B.shape) > known] = np.nan

        def loop():
            X = np.empty((n, k))
            for t, b in enumerate(B.T):
                rows = ~np.isnan(b)
                own = A[rows]
                X[:, t] = np.linalg.solve(own.T @ own + ridge * np.eye(n), own.T @ b[rows])
            return X

        peers = {"a loop of normal equations": loop}
        return Contest(lambda: fp.solve(A, B, missing="drop", ridge=ridge).coef, peers, difference_from(loop()))


missing("ratings with 3% of the cells known, ridge", 3000, 20, 6000, 0.03, ridge=0.1)
missing("5% of the cells missing", 200, 10, 20_000, 0.95)
missing("5% of the cells missing", 200_000, 50, 8, 0.95)


@case("200,000×50×1, total least squares")
def total():
    A, b = gaussian(200_000, 50, 1)

    def by_svd():
        weakest = np.linalg.svd(np.linalg.qr(np.column_stack([A, b]), mode="r"))[2][-1]
        return -weakest[:-1] / weakest[-1]

    return Contest(lambda: fp.solve(A, b, loss="total").coef, {"QR, then SVD": by_svd}, difference_from(by_svd()))


@case("200,000×50, dense pseudo-inverse")
def inverse():
    A = gaussian(200_000, 50, 1)[0]
    peers = {"numpy.linalg.pinv": lambda: np.linalg.pinv(A)}
    return Contest(lambda: fp.pinv(A).toarray(), peers, difference_from(np.linalg.pinv(A)))


@case("200,000×50, projector made and applied")
def projection():
    A, b = gaussian(200_000, 50, 1)

    def by_qr():
        Q = np.linalg.qr(A)[0]
        return Q @ (Q.T @ b)

    return Contest(lambda: fp.projector(A) @ b, {"QR": by_qr}, difference_from(by_qr()))
