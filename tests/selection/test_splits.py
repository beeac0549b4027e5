import sys
import tracemalloc

import numpy as np
import pytest
import scipy.sparse

import footpoint as fp
from footpoint.rows.inputs import as_rows
from footpoint.selection.folds import fold_labels
from footpoint.selection.keys import label_keys, row_keys
from footpoint.selection.splits import Holdout, splits


def labels(A, B, folds=fp.Folds()):  # noqa: B008
    rows, _ = as_rows(A, B, groups=label_keys(folds.groups))
    return rows.collect(fold_labels(rows, folds))


@pytest.mark.parametrize("distinct", [5, 100, 60_000])
def test_copies_share_a_fold_and_no_fold_is_empty(distinct):
    rng = np.random.default_rng(0)
    source = rng.integers(distinct, size=70_000)
    A = rng.normal(size=(distinct, 3))[source]
    fold = labels(A[:, :2], A[:, 2])
    assert len(np.unique(source * 5 + fold)) == len(np.unique(source))
    assert np.bincount(fold) / 70_000 == pytest.approx([0.2] * 5, abs=0.02)


def test_groups_stay_together_and_copies_tie_groups_together():
    A = np.random.default_rng(0).normal(size=(60, 2))
    A[59] = A[0]
    fold = labels(A, A[:, 0], fp.Folds(3, groups=[f"batch {row // 5}" for row in range(60)])).reshape(12, 5)
    assert (fold == fold[:, :1]).all()
    assert fold[0, 0] == fold[11, 0]


def test_one_huge_group_leaves_no_fold_empty():
    A = np.arange(100.0)[:, None]
    assert set(labels(A, A, fp.Folds(groups=np.minimum(np.arange(100), 4)))) == set(range(5))


def test_keys_ignore_storage_and_the_sign_of_zero_but_not_the_column():
    A = np.array([[0.0, 1, 2], [-0.0, 1, 2], [0, 2, 1], [1, 2, 0], [0, -1, -2]])
    keys = row_keys(A)
    assert len(set(keys)) == 4
    assert keys.tolist() == row_keys(scipy.sparse.csr_array(A)).tolist() == row_keys(A.astype(int)).tolist()


@pytest.mark.parametrize("order", "CF")
def test_keys_are_the_same_with_and_without_the_compiler(order, monkeypatch):
    from footpoint.kernels.hashing import hash_rows

    A = np.array(np.random.default_rng(0).choice([0.0, -0.0, np.nan, -np.nan, 1.5, -3e200], (301, 7)), order=order)
    compiled = hash_rows(A)
    monkeypatch.delitem(sys.modules, "numba")
    assert row_keys(A).tolist() == compiled.tolist()


def test_a_random_holdout_is_numpys_permutation():
    rows, _ = as_rows(np.ones((50, 1)), np.ones(50))
    for repeat, (train, test) in enumerate(splits(rows, Holdout(0.2, repeats=3, random=True))):
        order = np.random.default_rng(repeat).permutation(50)
        assert test.load().row_numbers.tolist() == sorted(order[:10])
        assert train.load().row_numbers.tolist() == sorted(order[10:])
    with pytest.raises(fp.InputError, match="one side empty"):
        next(splits(rows, Holdout()))


def test_mostly_repeated_rows_are_placed_in_bounded_memory():
    A = np.random.default_rng(0).normal(size=(40, 3))[np.arange(1_000_000) % 40]
    rows, _ = as_rows(A[:, :2], A[:, 2])
    row_keys(A)  # loads the compiler
    tracemalloc.start()
    label = fold_labels(rows, fp.Folds())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6
    assert np.bincount(rows.collect(label)) / len(A) == pytest.approx([0.2] * 5, abs=0.03)
