"""The promised accuracy, the definition of rank, and the rounding errors that routes are judged by."""

from footpoint.arrays import ROUNDOFF

COEFFICIENT_TOLERANCE = 1e-12
"""The promise for ‖D(x − x*)‖ / max(‖Dx*‖, ‖b‖), D being the column norms."""

STATISTIC_TOLERANCE = 1e-9
"""The promise for singular values, standard errors and the residual sum, and the aim for the intercept."""

RANK_TOLERANCE = 1e-13
"""A direction is dependent if its singular value is under this, once columns are divided by their uncentred norms.

Rounding the data leaves about 1e-16 in a dependent direction, whatever the units and the number of rows.
"""

PLAIN_NOISE = 64 * ROUNDOFF
"""The error of a float64 moment, relative to its two columns' norms.

Random values leave about u. Repeated values round the same way in every step of a sum, and leave tens of u.
"""

EXTENDED_NOISE = 1024 * ROUNDOFF**2
"""The same for a double-double moment, whose sums carry an offset."""
