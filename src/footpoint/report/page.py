"""A fit as HTML: a page that needs nothing else, and a fragment for notebooks. Names stay text in both."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from footpoint.arrays import Floats
from footpoint.diagnostics import Code
from footpoint.diagnostics.survey import columns_of
from footpoint.errors import require
from footpoint.report.points import Points, alike
from footpoint.report.style import rendered, styled
from footpoint.report.summary import DETAILED_TARGETS, Fitted, coefficient_tables, facts, headline
from footpoint.report.terminal import printable

if TYPE_CHECKING:
    from footpoint.report.plots import Plot

PAGE_SIZE, NOTEBOOK_SIZE = (300, 40), (20, 6)
"""The most terms and targets in a table of coefficients."""

HEADINGS = {
    Code.COLLINEARITY: "Columns overlap",
    Code.RARE_COLUMN: "Columns with hardly any data",
    Code.DUPLICATE_ROWS: "Rows are repeated",
    Code.LEVERAGE: "Rows far from the rest",
    Code.CURVATURE: "A term is missing",
    Code.OUTLIERS: "Rows that do not fit",
    Code.HETEROSCEDASTICITY: "The noise is uneven",
    Code.AUTOCORRELATION: "Neighbouring rows are alike",
}


def page(model: Fitted) -> str:
    """The whole report. Its size and its time do not grow with the number of rows."""
    with styled():
        sections = {
            "effects": list(_coefficient_plots(model)),
            "residuals": list(_residual_plots(model)),
            "choices": list(_choice_plots(model)),
        }
        return _filled("page.html", model, PAGE_SIZE, **sections)


def fragment(model: Fitted) -> str:
    """The facts, the findings and the first coefficients, in the colours of the notebook around them."""
    return _filled("notebook.html", model, NOTEBOOK_SIZE)


def _filled(template: str, model: Fitted, size: tuple[int, int], **sections: Any) -> str:
    content = {
        "title": headline(model),
        "facts": list(facts(model)),
        "tables": coefficient_tables(model, *size, limits=True),
    }
    return str(_environment().get_template(template).render(model=model, headings=HEADINGS, **content, **sections))


@cache
def _environment() -> Any:
    jinja = require("jinja2", "report")
    environment = jinja.Environment(
        loader=jinja.PackageLoader("footpoint.report"),
        autoescape=True,
        undefined=jinja.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["svg"] = _inline
    return environment


def _inline(plot: Plot) -> str:
    """Matplotlib has escaped the text in it."""
    text = rendered(plot.figure).decode()
    return text[text.index("<svg") :]


def _coefficient_plots(model: Fitted) -> Iterator[Plot]:
    from footpoint.report import coefficients

    terms, targets = model.terms, model.targets
    if len(targets) <= DETAILED_TARGETS:
        for target, name in enumerate(targets if len(terms) > 1 else ()):
            yield coefficients.effects(model.inference, target, terms, name)
        return
    if terms:
        yield coefficients.heat_map(model.solution, terms, targets)
    if terms and alike(model.solution):
        yield coefficients.curves(model.solution, terms, targets)
    yield coefficients.fit_by_target(model.inference, targets)


def _residual_plots(model: Fitted) -> Iterator[Plot]:
    from footpoint.report import plots
    from footpoint.report.coefficients import label

    if model.survey is None:
        return
    solution, factor = model.solution, model.solution.factor
    points = Points.of(model.survey, solution, model.findings, model.targets)
    several = "value, all targets" if alike(solution) else "value, in each target's deviations"
    unit = label(model.targets[0]) if len(model.targets) == 1 else several
    if len(model.terms) == len(model.targets) == 1:
        yield plots.line(points, _column(model, model.terms[0]), (label(model.terms[0]), unit))
    yield plots.agreement(points, unit)
    yield plots.residuals(points, unit)
    yield plots.spread(points, unit)
    yield plots.normal_quantiles(points)
    if factor.triangular:
        yield plots.influence(points, factor.rank + factor.centred, cooks=solution.caveat is None)
    found = {finding.code: finding for finding in model.findings}
    shapes = [found[code] for code in (Code.CURVATURE, Code.HETEROSCEDASTICITY) if code in found]
    blamed = [name for finding in shapes for name in finding.columns[:1] if name in finding.message]
    for name in dict.fromkeys(blamed if len(model.terms) > 1 else ()):
        yield plots.residuals_along(points, _column(model, name), label(name), "The column that a finding names.")
    if Code.AUTOCORRELATION in found:
        places = (np.cumsum(model.survey.drawn) * model.survey.count / model.survey.drawn.sum()).round()
        yield plots.residuals_along(points, places, "row order", "Runs on one side of zero mean related rows.")


def _column(model: Fitted, term: str) -> Floats:
    """A term's values in the surveyed rows."""
    return columns_of(model.survey.kept, [model.terms.index(term)])[:, 0]


def _choice_plots(model: Fitted) -> Iterator[Plot]:
    from footpoint.report import plots

    solution, values = model.solution, model.solution.singular_values
    if len(values) > 1 and values[0] > 0:
        counts = solution.components if isinstance(solution.components, int) else None, solution.target_components
        yield plots.cumulative_shares(values, _target_values(model), counts)
    yield from map(plots.validation, solution.validations)


def _target_values(model: Fitted) -> Floats | None:
    """B's singular values, as far as the sample shows them, if the targets are many and have their rows in common."""
    if model.survey is None or len(model.targets) <= DETAILED_TARGETS or model.solution.pattern is not None:
        return None
    root = model.survey.kept[model.survey.drawn].as_root(model.solution.factor.centred, of_A=False)
    return np.linalg.svd(root, compute_uv=False) if np.isfinite(root).all() else None
