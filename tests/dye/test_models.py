import tracemalloc

import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.spatial.distance import cdist

from footpoint import dye
from footpoint.dye import kernel, physical
from footpoint.dye.colorimetry import Light, _colour
from footpoint.dye.dyeings import Dyeings
from footpoint.dye.kernel import Kernel, nearest
from footpoint.dye.models import paper
from footpoint.dye.physical import Physical
from footpoint.errors import InputError


def dyeings(truth, count, seed=0):
    doses = truth.recipes(count, seed)
    return Dyeings(doses, truth.dyed(doses), np.ones(count))


def error(predicted, measured):
    return np.linalg.norm(predicted - measured) / np.linalg.norm(measured)


def test_the_physical_model_recovers_planted_spectra(truth):
    model = Physical.fit(dyeings(truth, 100))
    np.testing.assert_allclose(model.spectra, truth.spectra, rtol=1e-6)
    np.testing.assert_allclose(model.cloth, truth.cloth, rtol=1e-6)


def test_it_reaches_the_least_huber_loss_in_spite_of_wrong_records(truth):
    rows = dyeings(truth, 200)
    rows.reflectances[:] += np.random.default_rng(1).normal(0, 0.002, rows.reflectances.shape)
    rows.reflectances[:10] = rows.reflectances[10:20]
    model = Physical.fit(rows)
    assert error(model.spectra, truth.spectra) < 0.02

    def misses(x):
        return physical.reflectance(x[0] + rows.doses @ x[1:]) - rows.reflectances[:, 4]

    x = np.r_[model.cloth[4], model.spectra[:, 4]]
    best = least_squares(misses, x, bounds=(0, np.inf), loss="huber", f_scale=physical.THRESHOLD)
    np.testing.assert_allclose(x, best.x, rtol=0.01, atol=0.001)


def test_no_spectrum_is_negative_even_for_a_bleach(truth):
    rows = dyeings(truth, 100)
    bleach = np.arange(100) % 2 * 0.1
    lighter = np.sqrt(rows.reflectances, where=bleach[:, None] > 0, out=rows.reflectances)
    model = Physical.fit(Dyeings(np.column_stack([rows.doses, bleach]), lighter, rows.weights))
    assert model.spectra.min() == model.spectra[-1].max() == 0


def test_a_dye_that_was_not_measured_at_a_wavelength_borrows_from_the_next(truth):
    rows = dyeings(truth, 100)
    rows.reflectances[rows.doses[:, 0] > 0, 0] = np.nan
    model = Physical.fit(rows)
    assert model.spectra[0, 0] == model.spectra[0, 1] == pytest.approx(truth.spectra[0, 1])


def test_the_kernel_model_is_kernel_ridge_regression(truth):
    rows, new = dyeings(truth, 80), truth.recipes(10, seed=1)
    rows.weights[:20] = 4

    def points(doses):
        c = doses / np.median(rows.doses.sum(axis=1))
        total = c.sum(axis=1, keepdims=True) + 1e-4
        return np.hstack([np.sqrt(c / total), c**0.25, 0.3 * np.log(total)])

    roots, z = np.sqrt(rows.reflectances), points(rows.doses)
    mean = np.average(roots, axis=0, weights=np.sqrt(rows.weights))
    X = np.linalg.solve(np.exp(-cdist(z, z) / 4) + np.diag(0.03 / np.sqrt(rows.weights)), roots - mean)
    expected = (np.exp(-cdist(points(new), z) / 4) @ X + mean) ** 2
    np.testing.assert_allclose(Kernel.fit(rows).predict(new), expected, rtol=1e-5)


def test_rows_beyond_the_landmarks_still_count(truth, monkeypatch):
    monkeypatch.setattr(kernel, "BLOCK_VALUES", 20_000)
    rows, new = dyeings(truth, 3000), dyeings(truth, 200, seed=1)
    bounded, alone = Kernel.fit(rows, landmarks=150), Kernel.fit(rows[np.arange(150)])
    assert len(bounded.landmarks) == 150
    assert error(bounded.predict(new.doses), new.reflectances) < 0.8 * error(alone.predict(new.doses), new.reflectances)


def test_landmarks_may_be_twins_and_do_not_miss_a_rare_dye(truth):
    rows = dyeings(truth, 20)[np.arange(2000) % 20]
    rare = Dyeings(np.column_stack([rows.doses, np.arange(2000) == 1234]), rows.reflectances, rows.weights)
    model = Kernel.fit(rare, landmarks=100)
    assert model.landmarks[:, -1].any()
    assert error(model.predict(rare.doses), rare.reflectances) < 0.02


def test_memory_is_not_quadratic_in_the_rows(truth, monkeypatch):
    monkeypatch.setattr(kernel, "BLOCK_VALUES", 20_000)
    rows = dyeings(truth, 10_000)
    tracemalloc.start()
    try:
        Kernel.fit(rows, landmarks=100).predict(rows.doses)
        found = nearest(rows, rows.doses[:2000])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 40e6  # the pairs of rows would take 800 MB
    assert np.mean(found == np.arange(2000)) > 0.999


def test_the_papers_method_follows_its_formula(truth):
    rows = dyeings(truth, 60)
    A, B = rows.doses / rows.doses.mean(axis=1, keepdims=True), rows.reflectances
    W = np.linalg.svd(B)[2][:4].T
    np.testing.assert_allclose(paper(rows, rows.doses), A @ np.maximum(np.linalg.pinv(A) @ B @ W @ W.T, 0), rtol=1e-9)


@pytest.mark.parametrize("name", ["D65", "a", "F11", "LED-B3"])
def test_a_grey_is_neutral_in_any_light(truth, name):
    grey = np.full((1, len(truth.wavelengths)), 0.18)
    light = Light.of(name, truth.wavelengths)
    np.testing.assert_allclose(light.lab(grey), [[116 * 0.18 ** (1 / 3) - 16, 0, 0]], atol=1e-9)
    assert light.codes(grey) == ["#767676"]


def test_lab_and_srgb_are_those_of_colour_science(truth):
    light, colour = Light.of("D65", truth.wavelengths), _colour()
    spectra = truth.dyed(truth.recipes(40) * np.geomspace(0.01, 300, 40)[:, None])
    XYZ, white = spectra @ light.weights, colour.XYZ_to_xy(light.weights.sum(axis=0))
    np.testing.assert_allclose(light.lab(spectra), colour.XYZ_to_Lab(XYZ, white), atol=1e-9)
    channels = [list(bytes.fromhex(code[1:])) for code in light.codes(spectra)]
    np.testing.assert_allclose(channels, 255 * colour.XYZ_to_sRGB(XYZ, white, "XYZ Scaling").clip(0, 1), atol=0.6)


def test_daylight_has_the_cies_white_point_and_red_looks_red(truth):
    light = Light.of("D65", truth.wavelengths)
    np.testing.assert_allclose(light.weights.sum(axis=0), [0.94811, 1, 1.07304], atol=2e-4)
    assert light.lab(0.03 + 0.8 * (truth.wavelengths > 600))[1] > 40
    assert np.get_printoptions()["legacy"] is False
    with pytest.raises(InputError, match="illuminant 'candle' is unknown"):
        Light.of("candle", truth.wavelengths)


def test_the_published_dyeings(reference):
    house = dye.fit(reference / "dye" / "dye_data.csv", split="random", repeats=2)
    errors = house.test_error
    assert errors["kernel"] <= 0.10
    assert errors["kernel"] < errors["physical"] < 0.16
    assert errors["paper"] == pytest.approx(0.259, abs=0.03)
    assert set() < set(house.palette.among(house.palette.brighteners)) <= {"D31", "D32", "D33"}


def test_the_published_dyeings_when_grouped(reference):
    errors = dye.fit(reference / "dye" / "dye_data.csv", repeats=4).test_error
    assert 0.10 < errors["kernel"] <= errors["paper"] / 2
