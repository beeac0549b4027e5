"""`footpoint playground`."""

from contextlib import suppress
from threading import Thread
from typing import Annotated

from typer import Option

from footpoint.cli.console import note
from footpoint.errors import require


def playground(
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", show_default=False, help="The port; by default any free one.")
    ] = 0,
    show: Annotated[bool, Option("--open", help="Open the page in the default browser.")] = False,
) -> None:
    """Drag points and watch the fit follow, on a page served to this machine alone."""
    for module in ("pydantic", "starlette", "uvicorn"):
        require(module, "playground")
    import webbrowser

    from footpoint.playground.scene import warm_up
    from footpoint.playground.server import listen, serve

    with listen(port) as listener, suppress(KeyboardInterrupt):
        note("Loading the solver. The first start on a machine compiles it, which takes some seconds.")
        warm_up()
        address = "http://{}:{}/".format(*listener.getsockname())
        print(address, flush=True)
        note("Open that address in a browser. Ctrl+C stops the playground.")
        if show:  # some browsers do not return until they are closed
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        serve(listener)
