import numpy as np
import pandas as pd
import pytest

import footpoint as fp


def by_definition(A, B, p, q, centre):
    A, B = A - centre * A.mean(axis=0), B - centre * B.mean(axis=0)
    V, W = np.linalg.svd(A)[2][:p].T, np.linalg.svd(B)[2][:q].T
    return V @ np.linalg.pinv(A @ V) @ B @ W @ W.T


@pytest.mark.parametrize("shape", [(50, 8, 5), (7, 30, 5), (12, 6, 40)])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("clip", [False, True])
def test_the_papers_formula(shape, intercept, clip):
    (m, n, k), rng = shape, np.random.default_rng(0)
    A, B = rng.normal(2, 1, (m, n)), rng.normal(2, 1, (m, k))
    solution = fp.solve(A, B, components=4, target_components=2, intercept=intercept, clip=clip)
    X = by_definition(A, B, 4, 2, intercept).clip(0 if clip else None)
    assert solution.coef == pytest.approx(X, abs=1e-12)
    assert solution.rss == pytest.approx(((B - solution.predict(A)) ** 2).sum(axis=0))
    assert solution.intercept == pytest.approx(intercept * (B - A @ X).mean(axis=0))
    assert (solution.components, solution.target_components) == (4, 2)


@pytest.mark.parametrize(("share", "count"), [(0.5, 1), (0.65, 2), (0.92, 2), (0.93, 3)])
def test_a_share_takes_the_fewest_components_that_reach_it(share, count):
    assert fp.solve(np.diag([3.0, 2, 1]), [1, 1, 1], components=share).components == count


def test_components_past_the_rank_are_not_divided_by():
    A = np.random.default_rng(0).normal(size=(40, 3)) @ np.random.default_rng(1).normal(size=(3, 8))
    for count in (3, 4, 8, 50):
        solution = fp.solve(A, A[:, 0] + 1, components=count)
        assert solution.components == 3
        assert solution.coef == pytest.approx(np.linalg.pinv(A, 1e-10) @ (A[:, 0] + 1))


def test_centred_variances_far_from_the_origin():
    A = np.random.default_rng(0).normal(size=(1000, 3)) * [3, 2, 1] + 1e8
    values = fp.solve(A, A[:, 0], intercept=True, components=2).singular_values
    assert values == pytest.approx(np.linalg.svd((A - 1e8) - (A - 1e8).mean(axis=0))[1], rel=1e-12)


def test_small_components_of_badly_scaled_columns_keep_their_digits():
    rng = np.random.default_rng(0)
    scale = rng.permutation(np.geomspace(1, 1e-11, 40))
    Q = np.linalg.qr(rng.normal(size=(200, 40)))[0]
    solution = fp.solve(Q * scale, Q.sum(axis=1), components=39)
    kept = scale > scale.min()
    assert (solution.coef * scale)[kept] == pytest.approx(1, rel=1e-9)


@pytest.mark.parametrize(("centre", "name"), [(True, "yarn_pcr_fitted_by_R"), (False, "yarn_pcr_nocenter_fitted_by_R")])
def test_yarn_as_fitted_by_r(reference, centre, name):
    yarn, fitted = (pd.read_csv(reference / "spectra" / f"{file}.csv") for file in ("yarn", name))
    A = yarn.filter(like="NIR")
    for count in range(1, 7):
        solution = fp.solve(A, yarn.density, components=count, intercept=centre)
        assert solution.predict(A) == pytest.approx(fitted[f"ncomp{count}"].to_numpy(), abs=1e-9)


def test_the_prostate_table(reference):
    data = pd.read_csv(reference / "prostate" / "prostate.data", sep="\t", index_col=0)
    table = pd.read_csv(reference / "prostate" / "esl_table_3_3.csv")[:9]
    A, train = data.iloc[:, :8], data.train == 1
    A, b = ((A - A.mean()) / A.std())[train].to_numpy(), data.lpsa[train].to_numpy()

    def assert_printed(intercept, coef, printed):
        assert np.append(intercept, coef) == pytest.approx(np.array(printed), abs=5e-4)

    plain, centred = fp.solve(A, b, intercept=True), fp.solve(A, b, intercept=True, components=7)
    assert_printed(plain.intercept, plain.coef, table.LS)
    assert_printed(b.mean(), fp.solve(A, b - b.mean(), ridge=24.1764).coef, table.ridge)
    assert_printed(centred.intercept, centred.coef, [2.497, 0.551, 0.289, -0.155, 0.214, 0.315, -0.062, 0.228, -0.048])
    V = fp.solve(A, b).factor.svd[2][:7].T
    on_scores = fp.solve(A @ V, b, intercept=True)
    assert_printed(on_scores.intercept, V @ on_scores.coef, table.PCR)


@pytest.mark.parametrize("count", [1, 3, 12])
def test_a_few_components_of_many_targets(count):
    rng = np.random.default_rng(0)
    A, B = rng.normal(size=(30, 4)), rng.normal(size=(30, 3)) @ rng.normal(size=(3, 500)) + rng.normal(size=(30, 500))
    Wt = np.linalg.svd(B, full_matrices=False)[2][:count]
    fit = fp.solve(A, B, target_components=count)
    assert fit.target_components == count
    assert fit.coef == pytest.approx(np.linalg.lstsq(A, B)[0] @ Wt.T @ Wt, abs=1e-12)


def test_a_large_repeated_column_does_not_stand_in_for_a_tiny_one():
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(40, 4)) * [1e6, 1.0, 1e-6, 2e-7], rng.normal(size=40)
    repeated = fp.solve(np.column_stack([A, 0.5 * A[:, 0]]), b, components=3).coef
    single = fp.solve(A * [1.25**0.5, 1, 1, 1], b, components=3).coef
    assert repeated[[0, 4]] == pytest.approx(single[0] * np.array([1, 0.5]) / 1.25**0.5, rel=1e-9)
