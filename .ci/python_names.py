"""Print what a program can rely on in the onnxcut package that is on the path: names, members, keys and parameters."""

import inspect
from collections.abc import Iterator
from typing import Any

import onnxcut
from onnxcut import backends, flags, results


def parameters(name: str, function: Any) -> Iterator[str]:
    """Each one's name, its position if callers may go by that, and whether they may leave it out."""
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{name}({parameter.kind.description})"
            continue
        yield f"{name}({parameter.name})"
        if parameter.kind != parameter.KEYWORD_ONLY:
            yield f"{name}({parameter.name} at {position})"
        if parameter.default is not parameter.empty:
            yield f"{name}({parameter.name} optional)"


def describe(name: str, value: Any) -> Iterator[str]:
    yield name
    if inspect.isfunction(value):
        yield from parameters(name, value)
    if not inspect.isclass(value):
        return
    yield from (f"{name} is a {base.__name__}" for base in value.__mro__[1:])
    annotated = [member for base in value.__mro__ for member in vars(base).get("__annotations__", {})]
    for member in (*dir(value), *annotated):
        if not member.startswith("_") or member in ("__init__", "__call__", "__enter__"):
            yield from describe(f"{name}.{member}", getattr(value, member, None))


def public_names(module: Any) -> list[str]:
    """Those in its __all__, or else the classes that it defines."""
    classes = [
        name for name, value in inspect.getmembers(module, inspect.isclass) if value.__module__ == module.__name__
    ]
    return getattr(module, "__all__", [name for name in classes if not name.startswith("_")])


for module in (onnxcut, backends, flags, results):
    for name in public_names(module):
        print(*describe(f"{module.__name__}.{name}", getattr(module, name)), sep="\n")
