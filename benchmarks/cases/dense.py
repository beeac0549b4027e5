"""Ordinary least squares on dense arrays. Shapes are m×n×k."""

import numpy as np

import footpoint as fp
from benchmarks.harness import Contest, case
from benchmarks.problems import DYE, dye, exact_error, gaussian, lapack_peers, normal_equations, refined_error


def against_lapack(A, B, error, full_rank=True, also=None):
    return Contest(lambda: fp.solve(A, B).coef, lapack_peers(A, B, full_rank), error, also)


def tall(m, n, k, must, condition=1.0):
    @case(f"{m:,}×{n}×{k}" + f", κ = {condition:.0e}" * (condition > 1), must)
    def build():
        A, B = gaussian(m, n, k, condition)
        return against_lapack(A, B, (exact_error if n <= 100 else refined_error)(A, B), also=normal_equations(A, B))


tall(2_000_000, 10, 1, must=8)
tall(500_000, 100, 1, must=12)
tall(200_000, 87, 35, must=8)
tall(50_000, 1000, 1, must=5)
tall(500_000, 100, 1, must=4, condition=1e10)
tall(200_000, 87, 35, must=3, condition=1e2)
tall(200_000, 87, 35, must=3, condition=1e5)


@case("500,000×100×1, rank 97", must=6)
def deficient():
    A, B = gaussian(500_000, 100, 1)
    A[:, 0], A[:, 1:9], A[:, 9], A[:, 10] = 1, np.arange(len(A))[:, None] % 8 == np.arange(8), 0, A[:, 11]
    return against_lapack(A, B, refined_error(A, B), full_rank=False)


@case(f"{DYE}, rank-deficient", must=2)
def dyes():
    A, B = dye()
    return against_lapack(A, B, refined_error(A, B), full_rank=False)


@case("200×2×1, lstsq", must=0.2)
def tiny():
    A, b = gaussian(200, 2, 1)
    peers = {"numpy.linalg.lstsq": lambda: np.linalg.lstsq(A, b)[0]}
    return Contest(lambda: fp.lstsq(A, b)[0], peers, exact_error(A, b))


@case("200×100,000×1, minimum norm", must=4)
def wide():
    A, b = gaussian(200, 100_000, 1)
    return against_lapack(
        A, b, refined_error(A, b), also={"normal equations": lambda: A.T @ np.linalg.solve(A @ A.T, b)}
    )
