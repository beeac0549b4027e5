"""Alternating least squares: fill in a sparse matrix of ratings with a product of two thin ones.

Minimise Σ (rating − mean − uᵢ·vⱼ)² + ridge·(‖U‖² + ‖V‖²) over the ratings that exist. With V fixed this is least
squares in U, and the other way round, so no half-step can raise the objective. Each user has a small problem of
their own; side by side they are one sparse problem. The ratings are simulated.
"""

import numpy as np
from scipy.sparse import csr_array

import footpoint as fp

USERS, ITEMS, RANK, NOISE, RIDGE = 200, 120, 3, 0.3, 0.5


def simulate(seed=0):
    """The user, the item and the rating, for a quarter of all pairs, in random order."""
    random = np.random.default_rng(seed)
    U, V = random.normal(0, 0.7, (USERS, RANK)), random.normal(0, 0.7, (ITEMS, RANK))
    users, items = np.divmod(random.permutation(USERS * ITEMS)[: USERS * ITEMS // 4], ITEMS)
    return users, items, 3 + np.sum(U[users] * V[items], axis=1) + random.normal(0, NOISE, len(users))


def half_step(owners, count, partners, ratings):
    """The best factors of `count` owners. A rating's row holds its partner's factors, in its owner's columns."""
    columns = RANK * owners[:, None] + np.arange(RANK)
    starts = RANK * np.arange(len(ratings) + 1)
    A = csr_array((partners.ravel(), columns.ravel(), starts), shape=(len(ratings), RANK * count))
    return fp.solve(A, ratings, ridge=RIDGE).coef.reshape(count, RANK)


def alternate(users, items, ratings, sweeps=8):
    """U, V and the objective after each sweep."""
    V = np.random.default_rng(1).normal(size=(ITEMS, RANK))
    for _ in range(sweeps):
        U = half_step(users, USERS, V[items], ratings)
        V = half_step(items, ITEMS, U[users], ratings)
        misses = ratings - np.sum(U[users] * V[items], axis=1)
        yield U, V, misses @ misses + RIDGE * (np.sum(U**2) + np.sum(V**2))


def main():
    users, items, ratings = simulate()
    train = np.arange(len(ratings)) < 0.8 * len(ratings)
    ratings = ratings - ratings[train].mean()
    print(f"{train.sum()} simulated ratings of {ITEMS} items by {USERS} users, with noise {NOISE}")
    print(f"Guessing the mean misses the held-out ratings by {np.sqrt(np.mean(ratings[~train] ** 2)):.3f}")
    print("sweep  objective  held-out error")
    for sweep, (U, V, objective) in enumerate(alternate(users[train], items[train], ratings[train]), start=1):
        misses = (ratings - np.sum(U[users] * V[items], axis=1))[~train]
        print(f"{sweep:5}  {objective:9.1f}  {np.sqrt(np.mean(misses**2)):14.3f}")


if __name__ == "__main__":
    main()
