import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest

import footpoint as fp
from footpoint import dye
from footpoint.dye.colorimetry import Light
from footpoint.errors import ExtrapolationWarning, InputError


def doses(truth, recipe):
    return np.array([recipe.get(name, 0.0) for name in truth.dyes])


def test_a_recipe_names_only_its_own_dyes(house, truth):
    recipe = {"D5": 0.2, "D1": 0.1, "D2": 0.15}
    expected = truth.dyed(doses(truth, recipe))
    np.testing.assert_allclose(house.predict(recipe).reflectances[0], 100 * expected, rtol=0.05)
    exact = house.predict(recipe, using="physical")
    np.testing.assert_allclose(exact.table.select(truth.readings).row(0), 100 * expected, rtol=1e-5)
    np.testing.assert_allclose(exact.lab[0], Light.of("D65", truth.wavelengths).lab(expected), atol=1e-3)
    assert exact.cautions == [None]


def test_undyed_cloth_has_a_prediction(house):
    assert house.predict({"D1": 0}).lab[0, 0] > 60


def test_rare_dyes_and_great_doses_are_flagged(house):
    with pytest.warns(ExtrapolationWarning, match=r"2 of the recipes .* row 1\b.*D7 is rarely used"):
        cautions = house.predict({"D1": [0.1, 0.1, 50], "D7": [0, 0.1, 0]}).cautions
    assert cautions[:2] == [None, "D7 is rarely used (2 past recipes)"]
    assert cautions[2].startswith("D1 is at 50, but was never used above")


def test_a_new_recipe_is_flagged_if_the_models_disagree(house):
    colourless = replace(house.models.physical, spectra=0 * house.models.physical.spectra)
    house = replace(house, models=replace(house.models, physical=colourless))
    with pytest.warns(ExtrapolationWarning, match="the kernel and the physical model differ"):
        house.predict({"D1": 0.3, "D2": 0.3})
    past = house.models.past.doses
    deepest = past[np.argmax(past.sum(axis=1) * ~past[:, house.palette.rare].any(axis=1))]
    assert house.predict(house.palette.recipe(deepest)).cautions == [None]


@pytest.mark.parametrize(
    ("recipes", "message"),
    [
        ({"D1": 0.1, "D99": 0.1}, "'D99' is in no past dyeing"),
        ({"D1": 0.1, "Navy": 0.1}, "'Navy' is in no past dyeing"),
        ({"D1": [0.1, 0.1], "Navy": [0, 0.1]}, r"row 1\b.*'Navy' is in no past dyeing"),
        ({"D1": -0.1}, "none can be negative"),
        ({"D1": [0.1, None], "D2": [0.0, 0.1]}, r"row 1\b.*'D1' is blank"),
        ({"name": ["navy"]}, "none of the model's dyes"),
    ],
)
def test_a_recipe_that_cannot_be_predicted_is_refused(house, recipes, message):
    with pytest.raises(InputError, match=message):
        house.predict(recipes)


def test_other_columns_can_be_kept_or_idle(house):
    found = house.predict({"job": [17], "shade": ["navy"], "D1": [0.1], "D99": [0.0]}, keep="job")
    assert found.table.columns[:5] == ["job", "L", "a", "b", "colour"]
    assert found.labels == ["17"]


def test_proposals_give_the_target_when_dyed(house, truth):
    targets = truth.table(8, seed=5).select(truth.readings)
    daylight, tungsten = (Light.of(name, truth.wavelengths) for name in ("D65", "A"))
    misses = []
    for match, target in zip(house.match(targets), targets.to_numpy() / 100, strict=True):
        assert len({frozenset(proposal.recipe) for proposal in match.proposals}) == 3
        assert sorted(match.proposals, key=lambda proposal: proposal.delta_e) == list(match.proposals)
        best = match.proposals[0]
        assert set(best.recipe) <= set(best.origin)
        judged = house.predict(best.recipe).reflectances[0] / 100
        assert best.delta_e == pytest.approx(daylight.difference(judged, target), abs=1e-5)
        assert best.second_delta_e == pytest.approx(tungsten.difference(judged, target), abs=1e-5)
        misses.append((daylight.difference(truth.dyed(doses(truth, best.recipe)), target), best.origin_delta_e))
    corrected, uncorrected = np.median(misses, axis=0)
    assert corrected < 0.2 < 1 < uncorrected


@pytest.mark.parametrize("most", [1, 2])
def test_the_number_of_dyes_is_limited_even_below_that_of_any_past_recipe(house, truth, most):
    recipe = {"D3": 0.2} if most == 1 else {"D2": 0.2, "D5": 0.1}
    target = dict(zip(truth.readings, truth.dyed(doses(truth, recipe)), strict=True))
    (match,) = house.match(target, max_dyes=most)
    assert max(len(proposal.recipe) for proposal in match.proposals) == most
    assert match.proposals[0].recipe == pytest.approx(recipe, rel=0.03)


def test_a_target_may_have_another_unit_and_other_wavelengths(house, truth):
    target = truth.table(1, seed=5).select(truth.readings)
    finer = {f"{at}nm": np.interp(at, truth.wavelengths, target.row(0)) / 100 for at in range(380, 731, 10)}
    first, second = house.match(target)[0], house.match(finer, y="*nm")[0]
    assert second.proposals[0].recipe == pytest.approx(first.proposals[0].recipe, rel=1e-3)


def test_a_shade_out_of_reach_gets_known_doses_and_a_bad_score(house, truth):
    (match,) = house.match(dict.fromkeys(truth.readings, 0.006))
    assert match.proposals[0].delta_e > 5
    assert all((doses(truth, proposal.recipe) <= house.palette.most[:6]).all() for proposal in match.proposals)


@pytest.mark.parametrize("options", [{"max_dyes": 0}, {"count": 0}, {"count": 1.5}])
def test_counts_must_be_whole_and_positive(house, truth, options):
    with pytest.raises(InputError, match="at least 1"):
        house.match(truth.table(1), **options)


def test_a_target_that_was_not_measured_is_refused(house, truth):
    targets = truth.table(2).with_columns(cs.starts_with("LS") * (1 - pl.row_index().cast(float)))
    with pytest.raises(InputError, match=r"row 1\b.*too few readings"):
        house.match(targets)


def test_a_saved_house_answers_as_before(house, truth, tmp_path):
    house.save(tmp_path / "house")
    loaded, new = dye.load(tmp_path / "house"), truth.table(3, seed=2)
    assert str(loaded) == str(house)
    assert loaded.predict(new).table.equals(house.predict(new).table)
    assert loaded.match(new[0])[0].proposals[0].recipe == house.match(new[0])[0].proposals[0].recipe
    with zipfile.ZipFile(tmp_path / "house") as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"json", "npy"}


def test_other_and_damaged_files_are_refused(house, truth, tmp_path):
    fp.fit(truth.table(20), y="LS400", x="D*").save(tmp_path / "other")
    replace(house, wavelengths=house.wavelengths[1:]).save(tmp_path / "inconsistent")
    house.save(tmp_path / "short")
    (tmp_path / "short").write_bytes((tmp_path / "short").read_bytes()[:-100])
    with pytest.raises(InputError, match="use footpoint predict"):
        dye.load(tmp_path / "other")
    with pytest.raises(InputError, match="use footpoint dye predict"):
        fp.load(tmp_path / "inconsistent")
    for name in ("inconsistent", "short"):
        with pytest.raises(InputError, match="written by footpoint dye fit"):
            dye.load(tmp_path / name)
