import sys
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pytest

import footpoint as fp
from footpoint.cli import main
from footpoint.report.points import Points

pytestmark = pytest.mark.filterwarnings("ignore::footpoint.RankWarning")

NAMES = ["面积（平方米）", "<script>a=1</script>", "$x^2$ & $y", "_hidden</svg>"]


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts, self.drawn = [], [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        if data.strip():
            (self.drawn if self.tags[-1] == "text" else self.texts).append(data.strip())


def table(m=200, k=1):
    """Simulated: a square in the first column and one wild row."""
    rng = np.random.default_rng(0)
    A = rng.normal(size=(m, 4))
    B = A @ rng.normal(size=(4, k)) + A[:, :1] ** 2 + rng.normal(size=(m, k))
    B[17] += 15
    return dict(zip(NAMES, A.T, strict=True)) | {f"y<{t}>$": B[:, t] for t in range(k)}


def report(model, folder):
    model.report(folder / "page.html")
    return Parsed((folder / "page.html").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def model():
    return fp.fit(table(), y="y*")


@pytest.fixture(scope="module")
def path(model, tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("report"), dict(matplotlib.rcParams.copy())
    model.report(folder / "page.html")
    assert all(matplotlib.rcParams[name] == value for name, value in settings.items() if name != "backend")
    return folder / "page.html"


def test_the_findings_come_first_and_every_plot_follows(model, path):
    texts = Parsed(path.read_text(encoding="utf-8")).texts
    assert [finding.code for finding in model.findings] == ["curvature", "outliers"]
    order = [finding.message for finding in model.findings]
    order += ["Coefficients", "Fitted against observed", "Residuals against fitted", "Spread", "Normal quantiles"]
    order += ["Leverage against residual", f"Residuals against {NAMES[0]}", "Cumulative shares"]
    assert [text for text in texts if text in order] == order
    row = texts[texts.index(NAMES[0]) :][1:3]
    shown = [float(cell.replace("−", "-")) for cell in row]
    assert shown == pytest.approx([model.solution.coef[0], model.solution.stderr[0]], rel=5e-3)


def test_in_a_browser_names_are_text_and_nothing_is_fetched(browser, path):
    for width in (1280, 360):
        page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
        page.on("request", lambda request, requests=requests: requests.append(request.url))
        page.goto(path.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert page.locator("script").count() == 0
        assert set(NAMES) <= set(page.locator("svg text").all_text_contents())
        assert set(NAMES) <= set(page.locator("tbody th").all_text_contents())
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_many_rows_and_targets_stay_small(tmp_path):
    page = report(fp.fit(table(100_000, 35), y="y*", components="auto"), tmp_path)
    assert (tmp_path / "page.html").stat().st_size < 3e6
    assert {"Effects on each target", "Coefficient curves", "Choice of components"} <= set(page.texts)
    assert page.drawn.count(NAMES[3]) == 2  # in the heat map, and in the legend although it starts with _
    assert "script" not in page.tags
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert any(text.startswith("No standard errors") for text in page.texts)


def test_the_points_are_the_diagnosis(model):
    *columns, b = table().values()
    diagnosis = fp.diagnose(np.column_stack(columns), b, model.solution)
    points = Points.of(model.survey, model.solution, model.findings, model.targets)
    np.testing.assert_allclose(points.deviations, diagnosis.standardized)
    np.testing.assert_allclose(points.leverage, diagnosis.leverage)
    np.testing.assert_allclose(points.observed - points.fitted, diagnosis.residuals)
    assert np.flatnonzero(points.named).tolist() == [17]


def test_a_sample_with_its_extremes_has_the_quantiles_of_all_rows():
    x, noise = np.random.default_rng(0).normal(size=(2, 200_000))
    model = fp.fit({"x": x, "y": x + noise}, y="y")
    points = Points.of(model.survey, model.solution, (), model.targets)
    for limit in (1.0, 2.0, 3.5):
        beyond = points.stands_for @ (np.abs(points.deviations) > limit)
        assert beyond == pytest.approx(np.count_nonzero(np.abs(noise) > limit), rel=0.15)


def test_a_loaded_model_has_its_findings_but_no_rows(model, tmp_path):
    model.save(tmp_path / "model")
    texts = report(fp.load(tmp_path / "model"), tmp_path).texts
    assert model.findings[0].message in texts
    assert "Spread" not in texts


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ({"x": [0, 1], "y": [3, 3]}, {}),
        ({"a": [1, 2, 4], "b": [0, 1, 5], "c": [2, 2, 1], "d": [7, 1, 1], "y": [1, 2, 3]}, {"ridge": 1.0}),
        ({"x": [0, 1, 2, 3, 4], "y1": [1, None, 2, 5, 3], "y2": [1e9, 3e9, 2e9, None, 0]}, {"loss": "huber"}),
    ],
    ids=["exact", "wide", "missing"],
)
def test_degenerate_fits_have_a_page(data, options, tmp_path):
    page = report(fp.fit(data, y="y*", **options), tmp_path)
    assert "Normal quantiles" in page.texts
    assert "nan" not in page.texts + page.drawn


def test_the_command_writes_the_page_and_spares_its_input(tmp_path, monkeypatch, capsys):
    def status(page):
        with pytest.raises(SystemExit) as ending:
            main(["fit", "data.csv", "-y", "y", "--report", page])
        return ending.value.code

    monkeypatch.chdir(tmp_path)
    text = "x,y\n" + "".join(f"{x},{x + (x == 9) * 50 + x * x % 3}\n" for x in range(20))
    (tmp_path / "data.csv").write_text(text)
    assert (status("page.html"), status("data.csv")) == (0, 2)
    assert (tmp_path / "data.csv").read_text() == text
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "line 11" in page
    assert "--loss huber" in page
    monkeypatch.setitem(sys.modules, "jinja2", None)
    assert status("other.html") != 0
    assert "[report]" in capsys.readouterr().err


def test_a_model_in_a_notebook(model):
    shown = Parsed(model._repr_html_())
    assert {*NAMES, model.findings[0].message} <= set(shown.texts)
    assert "script" not in shown.tags


def test_a_solution_in_a_notebook():
    line = Parsed(fp.solve([[0], [1], [2]], [1, 2, 2], intercept=True)._repr_html_()).texts
    assert line[2:6] == ["column 0", "0.5", "intercept", "1.16667"]
    large = Parsed(fp.solve(np.eye(50), np.eye(50) * 1j)._repr_html_())
    assert large.tags.count("td") == 13 * 7
    assert "shown: the first 12 × 6 of coef" in large.texts
