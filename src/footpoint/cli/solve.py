"""`footpoint solve`."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated

from typer import Argument

from footpoint.api.solve import solve as solve_matrices
from footpoint.arrays import column_norms
from footpoint.cli.console import note, print_json
from footpoint.cli.options import HowToRead, Json, Method, option
from footpoint.tables.inputs import input_paths
from footpoint.tables.matrices import read_matrix, write_matrix
from footpoint.tables.output import check_outputs


def solve(
    a_file: Annotated[str, Argument(metavar="A_FILE", help="A: .npy, .npz, .mtx, .mtx.gz or a table of numbers.")],
    b_file: Annotated[str, Argument(metavar="B_FILE", help="B, with as many rows as A.")],
    options: Method,
    reading: HowToRead,
    as_json: Json = False,
    output: Annotated[
        Path | None, option("Output", "Write X here: .npy, .npz, .mtx, .csv or text.", "X_FILE", "-o", "--output")
    ] = None,
) -> None:
    """Solve AX = B for matrices in files, with no intercept. X goes to standard output unless -o is given."""
    check_outputs([output], [*input_paths(a_file), *input_paths(b_file)])
    A, B = read_matrix(a_file, reading), read_matrix(b_file, reading)
    solution = solve_matrices(A, B, **{field.name: getattr(options, field.name) for field in fields(options)})
    if output or not as_json:
        write_matrix(solution.coef, output or "-")
    if as_json:
        facts = ("rank", "residual_norms", "relative_error", "error_estimate", "ridge", "components")
        print_json({"coef": solution.X, **{name: getattr(solution, name) for name in facts}})
    residual = float(column_norms(solution.residual_norms))
    note(f"Rank {solution.rank} of {len(solution.X)}, residual norm {residual:.10g}, by {solution.route}.")
