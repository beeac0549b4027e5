import numpy as np
import polars as pl
import polars.selectors as cs
import pytest

from footpoint import dye
from footpoint.errors import ExtrapolationWarning, InputError

READINGS, DOSES = cs.starts_with("LS"), cs.starts_with("D")


@pytest.fixture
def past(truth):
    return truth.table(60)


def spectra(table, **options):
    return dye.fit(table, holdout=None, **options).models.physical.spectra


def changed(table, row, **cells):
    return table.with_columns(
        pl.when(pl.row_index() == row).then(value).otherwise(name).alias(name) for name, value in cells.items()
    )


def test_the_models_rank_as_they_should_on_exact_data(house):
    errors = house.test_error
    assert list(errors) == list(house.delta_e) == ["paper", "lookup", "physical", "kernel"]
    assert errors["physical"] < 1e-5 < errors["kernel"] < errors["lookup"] < errors["paper"]
    assert "--using physical" in str(house)
    assert "uncertain: D7" in str(house)


@pytest.mark.parametrize(
    "resave",
    [
        lambda table: table.with_columns(READINGS / 100),
        lambda table: table.select(reversed(table.columns[6:])).hstack(table[:, :6]),
        lambda table: pl.concat([table.head(2), table[2:].with_columns(DOSES.replace(0, None))]),
        lambda table: table.with_columns(Date=pl.lit("2024-01-31"), Description=pl.lit("navy"), D9=0.0, LS360=0.0),
        lambda table: table.with_columns(pl.when(pl.row_index() % 2 == 0).then("LS400").otherwise(0)),
    ],
    ids=["fractions", "order", "blank doses", "other columns", "zero readings"],
)
def test_a_table_as_people_keep_it_gives_the_planted_spectra(past, truth, resave):
    np.testing.assert_allclose(spectra(resave(past)), truth.spectra, rtol=1e-5)


def test_zero_readings_do_not_darken_the_kernels_predictions(past, truth):
    gappy = past.with_columns(pl.when(pl.row_index() % 2 == 0).then("LS400").otherwise(0))
    clean, found = (dye.fit(table, holdout=None).predict(past).reflectances for table in (past, gappy))
    np.testing.assert_allclose(found, clean, rtol=1e-4)


def test_the_unit_of_the_doses_and_the_names_do_not_matter(past):
    other = past.with_columns(DOSES * 1000).rename(lambda name: name.replace("LS", "R1 ").replace("D", "染料"))
    first, second = dye.fit(past), dye.fit(other, y="R*", x="染料*")
    np.testing.assert_array_equal(first.wavelengths, second.wavelengths)
    assert second.test_error == pytest.approx(first.test_error, abs=1e-6)


def test_a_random_split_leaks_copies_and_a_grouped_one_does_not(past):
    copies = pl.concat([past.with_columns(DOSES * (1 + copy / 1000)) for copy in range(6)])
    assert dye.fit(copies, split="random").test_error["lookup"] == 0
    assert dye.fit(copies).test_error["lookup"] > 0.05
    repeats = pl.concat([past.with_columns(READINGS * (1 + copy / 1000)) for copy in range(6)])
    assert dye.fit(repeats).test_error["lookup"] > 0.05


def test_groups_can_be_named(past):
    lots = past.with_columns(lot=pl.format("lot {}", pl.row_index()))
    copies = pl.concat([lots.with_columns((DOSES | READINGS) * (1 + copy / 1000)) for copy in range(6)])
    assert dye.fit(copies).test_error["lookup"] < 0.01 < 0.05 < dye.fit(copies, group="lot").test_error["lookup"]


def test_rows_of_weight_zero_and_incomplete_rows_are_left_out(past, truth):
    spoilt = changed(changed(past.with_columns(w=1.0), 0, D1=9.0, w=0.0), 1, D2=None)
    house = dye.fit(changed(spoilt, 2, LS670=0.0, LS700=0.0), weights="w", holdout=None)
    assert house.rows == 57
    assert ["row 1" in house.notes[0], "row 2" in house.notes[1]] == [True, True]
    np.testing.assert_allclose(house.models.physical.spectra, truth.spectra, rtol=1e-5)


def test_brighteners_and_tied_dyes_are_named(past):
    whites = past.head(8).with_columns(DOSES / 100, READINGS * 0 + 85, D8=0.2 + pl.row_index() / 50)
    table = pl.concat([past.with_columns(D8=0.0), whites.with_columns(LS430=125.0)]).with_columns(D9=2 * pl.col("D1"))
    house = dye.fit(table, holdout=None)
    assert house.palette.among(house.palette.brighteners) == ["D8"]
    assert house.palette.among(~house.palette.separable) == ["D1", "D9"]
    white = table[-3].with_columns(D1=0.0, D9=0.0)
    assert house.predict(white).table["LS430"][0] > 105
    with pytest.warns(ExtrapolationWarning, match="D8 is a brightener"):
        house.predict(white, using="physical")


def test_a_column_that_may_be_a_dye_is_not_passed_over_in_silence(past):
    assert "'Navy'" in dye.fit(past.rename({"D6": "Navy"}), holdout=None).notes[0]


def test_a_rare_blank_among_doses_that_are_never_zero_is_a_gap(past):
    assert dye.fit(changed(past.with_columns(DOSES + 0.01), 3, D2=None), holdout=None).rows == 59


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda t: changed(t, 7, D2=-0.5), {}, r"row 7\b.*'D2' is -0.5, but none can be negative"),
        (lambda t: changed(t, 7, LS430=-999.0), {}, r"row 7\b.*--na -999"),
        (lambda t: changed(t, 7, LS430=4500.0), {}, r"row 7\b.*no reflectance"),
        (lambda t: pl.concat([t, t.head(1).with_columns(READINGS / 100)]), {}, r"row 60\b.*one unit throughout"),
        (lambda t: t, {"unit": "fraction"}, "as a fraction is no reflectance"),
        (lambda t: t, {"unit": "%"}, 'give "percent" or "fraction"'),
        (lambda t: t.with_columns(READINGS * 0 + 1.1), {}, "black in percent and white as a fraction"),
        (lambda t: t.with_columns(READINGS * 0), {}, "no reading but blanks and zeros"),
        (lambda t: t.with_columns(DOSES * 0), {}, "every dose .* is zero"),
        (lambda t: t.with_columns(Depth=1.0), {}, "'Depth', which .* may be no dye"),
        (lambda t: t.with_columns(LSmean=1.0), {}, "'LSmean' names no wavelength"),
        (lambda t: t.with_columns(LS_400=1.0), {}, "both name 400 nm"),
        (lambda t: t, {"y": "LS4*"}, "do not span"),
        (lambda t: changed(t, 7, D2=None), {"missing": "error"}, r"row 7\b.*a blank dose"),
        (lambda t: t.with_columns(w=-1.0), {"weights": "w"}, "none may be negative"),
        (lambda t: t.with_columns(w=0.0), {"weights": "w"}, "every row has weight zero"),
        (lambda t: t.head(0), {}, "no rows"),
        (lambda t: t.head(1), {}, "leaves one side empty"),
        (lambda t: t, {"split": "random", "group": "D1"}, "ignores groups"),
    ],
)
def test_bad_input_is_refused_with_its_cause(past, spoil, options, message):
    with pytest.raises(InputError, match=message):
        dye.fit(spoil(past), **options)
