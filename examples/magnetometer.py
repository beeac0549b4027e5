"""Calibrate a magnetometer: find the offset and the matrix that put its readings back on a sphere.

Turned every way in a steady field, a perfect sensor traces a sphere. Magnets nearby shift it, and iron stretches
it into an ellipsoid, (p − offset)ᵀQ(p − offset) = constant. Written out, that is linear in its coefficients.
Fixing Q's trace at 3 leaves nine of them, whatever the origin and the axes:

    |p|² = a·(z² − x²) + b·(z² − y²) − 2c·xy − 2d·xz − 2e·yz + 2g·p + h.

A patch of an ellipsoid fits many ellipsoids about equally well, so a small residual proves nothing. What counts
is how much of the sphere the corrected readings cover.

Run it with a file of x,y,z lines, or with none for simulated readings.
"""

import sys

import numpy as np

import footpoint as fp

OFFSET = np.array([12.0, -30.0, 21.0])
DISTORTION = np.array([[1.15, 0.08, -0.04], [0.08, 0.90, 0.05], [-0.04, 0.05, 1.02]])

ENOUGH = 0.75
"""Of the sphere. A hemisphere of readings, with its margin, falls just short."""

MOST_SCATTER, MOST_STRETCH = 0.05, 2.0
"""Of the corrected field, and of one axis over another. Beyond these the ellipsoid has wrapped itself around a
small patch and its noise, which it then seems to cover."""


def calibrate(readings):
    """The offset, and the symmetric matrix of determinant 1 that corrects; or None if none is plausible."""
    centre = readings.mean(axis=0)
    x, y, z = p = (readings - centre).T
    A = np.column_stack([z * z - x * x, z * z - y * y, -2 * x * y, -2 * x * z, -2 * y * z, 2 * p.T])
    a, b, c, d, e, *g = fp.solve(A, np.sum(p**2, axis=0), intercept=True).coef
    Q = np.array([[1 + a, c, d], [c, 1 + b, e], [d, e, 1 - a - b]])
    squares, axes = np.linalg.eigh(Q)
    if squares[0] * MOST_STRETCH**2 <= squares[-1]:
        return None
    stretches = np.sqrt(squares) / np.prod(squares) ** (1 / 6)
    return centre + np.linalg.solve(Q, g), axes * stretches @ axes.T


def coverage(vectors):
    """The share of all directions that lie within 25 degrees of one of the vectors."""
    probes = directions(2000, np.random.default_rng(0))
    cosines = probes @ vectors.T / np.linalg.norm(vectors, axis=1)
    return np.mean(cosines.max(axis=1) > np.cos(np.radians(25)))


def directions(count, random, lowest=-1.0):
    """Unit vectors spread evenly over the part of the sphere above z = lowest."""
    z, angle = random.uniform(lowest, 1, count), random.uniform(0, 2 * np.pi, count)
    return np.column_stack([np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z])


def simulate(lowest=-1.0, seed=0):
    """Readings of a field of 50 microtesla."""
    random = np.random.default_rng(seed)
    return 50 * directions(400, random, lowest) @ DISTORTION + OFFSET + random.normal(0, 0.3, (400, 3))


def report(title, readings):
    print(title)
    if (calibration := calibrate(readings)) is None:
        print("  No plausible ellipsoid: the readings cover too little of the sphere. Turn the sensor every way.")
        return
    offset, correction = calibration
    corrected = (readings - offset) @ correction
    lengths, covered = np.linalg.norm(corrected, axis=1), coverage(corrected)
    print(f"  offset {offset.round(2)}, field {lengths.mean():.1f} +/- {lengths.std():.1f}, coverage {covered:.0%}")
    if covered < ENOUGH or lengths.std() > MOST_SCATTER * lengths.mean():
        print("  Do not use this: the readings cover too little of the sphere. Turn the sensor every way.")
    else:
        print("  correction", np.array2string(correction.round(3), prefix=" " * 13))


def main(path=None):
    if path:
        report(path, np.loadtxt(path, delimiter=","))
        return
    planted = np.linalg.inv(DISTORTION) * np.cbrt(np.linalg.det(DISTORTION))
    print(f"Planted\n  offset {OFFSET}\n  correction", np.array2string(planted.round(3), prefix=" " * 13))
    report("Simulated, turned every way", simulate())
    report("Simulated, tilted by 45 degrees at most", simulate(lowest=0.7))


if __name__ == "__main__":
    main(*sys.argv[1:])
