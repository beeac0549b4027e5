import pytest

from examples import house_prices


def test_each_richer_design_predicts_better_down_to_the_noise(capsys):
    house_prices.main()
    errors = dict(line.strip().rsplit(maxsplit=1) for line in capsys.readouterr().out.splitlines()[-4:])
    line, cubic, spline, seasonal = map(float, errors.values())
    assert line > 1.5 * max(cubic, spline)
    assert min(cubic, spline) > 1.5 * seasonal
    assert seasonal == pytest.approx(house_prices.NOISE, rel=0.15)


def test_the_lines_residuals_form_an_arch(capsys):
    house_prices.main()
    means = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines() if " m2 " in line]
    assert [mean > 0 for mean in means] == [False, True, True, True, False]
