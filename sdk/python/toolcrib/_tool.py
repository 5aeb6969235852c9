"""A function as a tool."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from types import MethodType
from typing import Any, Generic, ParamSpec, TypeVar, overload

from ._schema import Shape, parameters_of

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Tool(Generic[P, R]):
    """What `tool` makes of a function. It can still be called as that function."""

    function: Callable[P, R]
    name: str
    description: str
    parameters: Shape
    read_only: bool
    ends_run: bool
    timeout: float | None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> "Tool[..., R]":
        """On a method, it is a tool of each instance."""
        return self if instance is None else replace(self, function=MethodType(self.function, instance))

    def declaration(self) -> dict[str, Any]:
        """What the binary is told."""
        return {
            "name": self.name,
            "description": self.description,
            "schema": self.parameters.schema,
            "read_only": self.read_only,
            "ends_run": self.ends_run,
            "timeout_seconds": self.timeout,
        }


@overload
def tool(function: Callable[P, R], /) -> Tool[P, R]: ...


@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    schema: Mapping[str, Any] | None = None,
    read_only: bool = False,
    ends_run: bool = False,
    timeout: float | None = None,
) -> Callable[[Callable[P, R]], Tool[P, R]]: ...


def tool(
    function: Callable[P, R] | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    schema: Mapping[str, Any] | None = None,
    read_only: bool = False,
    ends_run: bool = False,
    timeout: float | None = None,
) -> Tool[P, R] | Callable[[Callable[P, R]], Tool[P, R]]:
    """Makes a tool of a function, plain or async, with its name, its docstring and a schema from its annotations.

    With a raw JSON `schema`, the function gets the arguments as they came, by name. The default `timeout` is 120 s.
    """

    def make(function: Callable[P, R]) -> Tool[P, R]:
        parameters = parameters_of(function) if schema is None else Shape(dict(schema))
        inner = function.func if isinstance(function, functools.partial) else function
        own_name = getattr(inner, "__name__", type(inner).__name__)
        text = description or inspect.getdoc(inner) or ""
        return Tool(function, name or own_name, text, parameters, read_only, ends_run, timeout)

    return make if function is None else make(function)
