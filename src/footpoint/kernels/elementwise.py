"""Double-double arithmetic on whole matrices."""

from footpoint.arrays import Floats
from footpoint.kernels.compile import kernel
from footpoint.kernels.doubled import add, divide, multiply, root, two_sum
from footpoint.kernels.lanes import get, put


@kernel(inputs=2)
def elementwise(x: Floats, y: Floats, operation: int, out: Floats) -> None:
    """out = x + y, x − y, x · y, x / y or √x, for operations 0 to 4.

    Each array is [high] or [high, low] over matrices, whose axes of length one are broadcast.
    """
    x_step, y_step = int(x.shape[2] > 1), int(y.shape[2] > 1)
    for i in range(out.shape[1]):
        x_row, y_row = min(i, x.shape[1] - 1), min(i, y.shape[1] - 1)
        for j in range(out.shape[2]):
            a, a_low = get(x, (0, x_row, j * x_step)), get(x, (1, x_row, j * x_step)) if len(x) > 1 else 0.0
            b, b_low = get(y, (0, y_row, j * y_step)), get(y, (1, y_row, j * y_step)) if len(y) > 1 else 0.0
            if operation == 0:
                high, low = add(a, a_low, b, b_low)
            elif operation == 1:
                high, low = add(a, a_low, -b, -b_low)
            elif operation == 2:
                high, low = two_sum(*multiply(a, a_low, b, b_low))
            elif operation == 3:
                high, low = divide(a, a_low, b, b_low)
            else:
                high, low = root(a, a_low)
            put(out, (0, i, j), high)
            put(out, (1, i, j), low)


@kernel(inputs=1)
def column_sums(x: Floats, out: Floats) -> None:
    """Add the rows of a matrix to a vector, both [high, low]."""
    for i in range(x.shape[1]):
        for j in range(x.shape[2]):
            out[0, j], out[1, j] = add(out[0, j], out[1, j], x[0, i, j], x[1, i, j])
