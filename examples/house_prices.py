"""House prices: a line, what its residuals show, and curves that are still linear least squares.

"Linear" means linear in the parameters. A column of A may be any function of the data: a power, a spline or
a sine. The sales are simulated: the price per square metre falls with size, and prices peak in summer.
"""

import numpy as np
from scipy.interpolate import BSpline

import footpoint as fp

NOISE = 12.0


def simulate(sales=1000, seed=0):
    """Floor areas in square metres, days of the year, and prices in thousands."""
    random = np.random.default_rng(seed)
    area, day = random.uniform(30, 250, sales), random.uniform(0, 365, sales)
    price = 520 * np.tanh(area / 130) + 25 * np.cos(2 * np.pi * (day - 180) / 365)
    return area, day, price + random.normal(0, NOISE, sales)


def designs(area, day):
    """Four ways to make A from the same two measurements."""
    knots = np.r_[[30] * 3, np.linspace(30, 250, 5), [250] * 3]
    spline = BSpline.design_matrix(area, knots, 3).toarray()[:, 1:]  # the intercept stands in for the first
    angle = 2 * np.pi * day / 365
    return {
        "line": area[:, None],
        "cubic": area[:, None] ** [1, 2, 3],
        "spline": spline,
        # A wave of unknown phase is a sine and a cosine of unknown heights.
        "spline and season": np.column_stack([spline, np.sin(angle), np.cos(angle)]),
    }


def main():
    area, day, price = simulate()
    train = np.arange(len(price)) < 800

    line = fp.solve(area[train, None], price[train], intercept=True)
    print(f"Simulated sales: price = {line.intercept:.1f} + {line.coef[0]:.3f} * area")
    residuals = price - line.predict(area)
    print("The line's residuals are not noise. Their means, by area:")
    for low in range(30, 250, 44):
        print(f"  {low:3} to {low + 44:3} m2  {residuals[(low <= area) & (area < low + 44)].mean():+6.1f}")

    print(f"Root mean square error on 200 other sales, where the noise is {NOISE:g}:")
    for name, A in designs(area, day).items():
        solution = fp.solve(A[train], price[train], intercept=True)
        error = np.sqrt(np.mean((solution.predict(A[~train]) - price[~train]) ** 2))
        print(f"  {name:<18}{error:5.1f}")


if __name__ == "__main__":
    main()
