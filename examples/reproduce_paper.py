"""Print the tables and draw the five figures of Song and Zhang's PCA method (2019), from their dye data.

The file has doses in columns D... and reflectances in columns LS.... As in the paper, each row of doses is divided
by its mean, there is no intercept, and a random 20% of the rows is held out. Needs the extras "report" and "sklearn".
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import polars as pl

import footpoint as fp
from footpoint.report.curves import PANEL_HEIGHT, PANEL_WIDTH, draw_shares
from footpoint.report.style import figure, log_scale, styled

P, Q = 30, 4

PUBLISHED_TEST_ERRORS = {
    "BayesianRidge": 0.2411,
    "ElasticNet": 0.2415,
    "ElasticNetCV": 0.2435,
    "HuberRegressor": 0.2540,
    "Lars": 0.2413,
    "LarsCV": 0.2413,
    "Lasso": 0.2415,
    "LassoCV": 0.2419,
    "LassoLars": 0.5652,
    "LassoLarsCV": 0.2411,
}

REDUCTIONS = {"pca": "PCA", "centred-pca": "centred PCA", "nmf": "NMF", "ica": "ICA"}
COUNTS = (5, 10, 20, 30, 40)


def show(title, header, rows):
    """Print a Markdown table."""
    rule = ["---", *["--:"] * (len(header) - 1)]
    lines = [[f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in row] for row in [header, rule, *rows]]
    print(f"## {title}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)


def spread(errors):
    return f"{errors.mean():.4f} ± {errors.std(ddof=min(1, len(errors) - 1)):.4f}"


def method_tables(compare, repeats):
    random, grouped = compare(repeats=repeats, split="random"), compare(repeats=repeats, group="LS*")
    rows = [
        (f"p = {P}, q = {Q}, clipped: training", 0.2508, spread(random["pca-clipped"].train_errors)),
        (f"p = {P}, q = {Q}, clipped: test", 0.2568, spread(random["pca-clipped"].test_errors)),
        ("full least squares: training", 0.2226, spread(random["least-squares"].train_errors)),
    ]
    show(f"The method, on {repeats} random splits", ("Error", "Published", "footpoint"), rows)
    rows = [
        (name, r.test_error, r.test_median, grouped[name].test_error, grouped[name].test_median)
        for name, r in random.items()
    ]
    header = "Method", "Random, mean", "Random, median", "Grouped, mean", "Grouped, median"
    show(f"Test errors, on {repeats} splits of each kind", header, rows)


def regressor_table(compare, repeats):
    results = compare(methods=list(PUBLISHED_TEST_ERRORS), repeats=repeats, split="random")
    rows = [
        (name, PUBLISHED_TEST_ERRORS[name], result.failure or spread(result.test_errors), result.test_median)
        for name, result in results.items()
    ]
    title = f"Test errors of regressors on the reduced system, on {repeats} random splits"
    show(title, ("Regressor", "Published", "footpoint", "Median"), rows)


def sample_table(sweep):
    curve = sweep(over="rows", components=P, target_components=Q, clip=True)
    rows = list(zip(curve.values, curve.test_error, curve.test_median, strict=True))[::-2][::-1]
    show("Test error of the method on a random sample of the rows", ("Rows", "Mean", "Median"), rows)


def shares_figure(curve):
    with styled():
        sheet, axes = figure(PANEL_WIDTH, PANEL_HEIGHT)
        draw_shares(axes, curve)
    return sheet


def reductions_figure(compare, repeats):
    runs = [compare(methods=list(REDUCTIONS), components=count, repeats=repeats, split="random") for count in COUNTS]
    with styled():
        sheet, whole = figure(2 * PANEL_WIDTH, PANEL_HEIGHT)
        whole.remove()
        errors, times = sheet.subplots(1, 2)
        for (name, label), style in zip(REDUCTIONS.items(), ("o-", "s-", "^--", "x--"), strict=True):
            errors.plot(COUNTS, [run[name].test_error for run in runs], style, label=label, markersize=4)
            times.plot(COUNTS, [1e3 * run[name].seconds for run in runs], style, markersize=4)
        errors.set(title="Test error", xlabel="components of A", ylabel="|AX − B| / |B|")
        errors.legend()
        times.set(title="Time of one fit", xlabel="components of A", ylabel="milliseconds")
        log_scale(times, "y")
    return sheet


def reproduce(path, folder, repeats, slow_repeats):
    settings = {"intercept": False, "normalize_rows": "mean", "components": P, "target_components": Q}
    compare = partial(fp.compare, path, y="LS*", x="D*", **settings)
    method_tables(compare, repeats)
    regressor_table(compare, slow_repeats)

    table = pl.read_csv(path, infer_schema_length=None)
    doses, B = (table.select(f"^{prefix}.*$").to_numpy().astype(float) for prefix in ("D", "LS"))
    sweep = partial(fp.sweep, doses / doses.mean(axis=1, keepdims=True), B, repeats=repeats, split="random")
    sample_table(sweep)

    curve, plot = sweep(over="components"), partial(fp.plot_sweep, shares=False)
    figures = {
        "1-shares": shares_figure(curve),
        "2-error": plot(curve),
        "3-components": plot(sweep(over="components", target_components=Q, timings=True)),
        "4-target-components": plot(sweep(over="target_components", components=P, timings=True)),
        "5-reductions": reductions_figure(compare, slow_repeats),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, sheet in figures.items():
        sheet.savefig(folder / f"paper-{name}.png", dpi=100)
    print(f"The five figures are in {folder}.", file=sys.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="dye_data.csv, from github.com/Freakwill/PCA-linear-equations")
    parser.add_argument("--figures", type=Path, default=Path("figures"), help="the folder for the figures")
    parser.add_argument("--repeats", type=int, default=20, help="splits for footpoint's own methods")
    parser.add_argument("--slow-repeats", type=int, default=5, help="splits for NMF, ICA and the ten regressors")
    arguments = parser.parse_args()
    try:
        reproduce(arguments.data, arguments.figures, arguments.repeats, arguments.slow_repeats)
    except (fp.InputError, ImportError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
