"""Options that several commands share, as one parameter of each.

A command that has a parameter of type `Annotated[Record, Group(build)]` gets all of `build`'s options on the
command line, and is called with what `build` makes of them.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Group:
    build: Callable[..., Any]


def expanded(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer must see it. Groups that have an option of the same name share it."""
    own = inspect.signature(command).parameters
    groups = {name: group for name, parameter in own.items() if (group := _group(parameter))}
    members = {name: inspect.signature(group.build).parameters for name, group in groups.items()}
    flat = {inner: p for name in own for inner, p in members.get(name, {name: own[name]}).items()}

    def call(**values: Any) -> None:
        built = {name: group.build(**{key: values[key] for key in members[name]}) for name, group in groups.items()}
        command(**{name: built[name] if name in built else values[name] for name in own})

    parameters = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in flat.values()]
    vars(call)["__signature__"] = inspect.Signature(parameters)
    call.__name__, call.__doc__ = command.__name__, command.__doc__
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call


def _group(parameter: inspect.Parameter) -> Group | None:
    extras = getattr(parameter.annotation, "__metadata__", ())
    return next((extra for extra in extras if isinstance(extra, Group)), None)
