"""What people write in a tool's signature, and what they return."""

import enum
import functools
import json
import os
from collections import Counter, deque
from collections.abc import Iterable, MutableMapping, Set
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Annotated, Generic, Literal, NamedTuple, NewType, Optional, TypedDict, TypeVar
from uuid import UUID

from support import World

from toolcrib import tool

if TYPE_CHECKING:
    from numbers import Number

T = TypeVar("T")
UserId = NewType("UserId", int)


class Colour(enum.Enum):
    RED = "red"


class Level(enum.IntEnum):
    HIGH = 2


class Span(NamedTuple):
    start: int
    day: "date | None" = None


class Named(TypedDict, total=False):
    file: Path


@dataclass
class Dot:
    colour: Colour
    x: float = 0


@dataclass
class Tree:
    day: date
    children: "list[Tree]" = field(default_factory=list)


@dataclass
class Box(Generic[T]):
    item: T


DAY = date(2026, 1, 2)
# An annotation, JSON that fits it, what the function gets, and JSON that does not fit.
CASES = [
    (tuple[int, int], [1, 2], (1, 2), [1, 2, 3]),
    (tuple[str, date], ["a", "2026-01-02"], ("a", DAY), ["a"]),
    (tuple[Path, ...], ["a"], (Path("a"),), [{}]),
    (list[tuple[str, int]], [["a", 1]], [("a", 1)], [["a", "b"]]),
    (tuple, [1, "a"], (1, "a"), None),
    (Optional[tuple[float, float]], [1, 2], (1.0, 2.0), [1]),  # noqa: UP045
    (Span, {"start": 1, "day": "2026-01-02"}, Span(1, DAY), {}),
    (set[Colour], ["red"], {Colour.RED}, ["blue"]),
    (Set[int], [1, 1], {1}, ["a"]),
    (Iterable[str], ["a"], ["a"], [{}]),
    (deque[int], [1], deque([1]), ["a"]),
    (dict[int, date], {"1": "2026-01-02"}, {1: DAY}, {"a": "2026-01-02"}),
    (MutableMapping[Colour, int], {"red": 1}, {Colour.RED: 1}, {"blue": 1}),
    (Counter[str], {"a": 2}, Counter("aa"), []),
    (Literal["s", 1, None], 1, 1, "xl"),
    (Literal[Colour.RED], "red", Colour.RED, "blue"),
    (Level, 2, Level.HIGH, 3),
    (Annotated[UserId, "Who"], 3, 3, "me"),
    (date | str, "soon", "soon", {}),
    (list[int] | list[str], ["1"], ["1"], [{}]),
    (list[Dot | Named | None], [{"file": "a"}, {"colour": "red"}], [{"file": Path("a")}, Dot(Colour.RED)], [{"y": 1}]),
    (Tree, {"day": "2026-01-02", "children": [{"day": "2026-01-02"}]}, Tree(DAY, [Tree(DAY)]), {"children": []}),
    (Box[int], {"item": 1}, Box(1), {}),
    (PurePosixPath, "a/b", PurePosixPath("a/b"), {}),
    (os.PathLike[str], "a", Path("a"), {}),
    (datetime, "2026-01-02T00:00:00Z", datetime(2026, 1, 2, tzinfo=timezone.utc), "noon"),
    (time, "12:30:00", time(12, 30), "noon"),
    (timedelta, 90, timedelta(seconds=90), "long"),
    (Decimal, 0.1, Decimal("0.1"), "much"),
    (UUID, str(UUID(int=1)), UUID(int=1), "one"),
    (bytes, "é", "é".encode(), {}),
]


def taking(annotation, name, got):
    def function(value: annotation):
        got.append(value)
        return value

    return tool(name=name)(function)


class Annotations(World):
    def test_arguments_become_the_annotated_types(self):
        got = []
        tools = self.open(tools=[taking(case[0], f"t{place}", got) for place, case in enumerate(CASES)])
        for place, (annotation, given, expected, wrong) in enumerate(CASES):
            with self.subTest(annotation):
                result = tools.call(f"t{place}", {"value": given})
                self.assertFalse(result.is_error, result.text)
                self.assertEqual(repr(got.pop()), repr(expected))
                self.assertEqual(tools.call(f"t{place}", {"value": wrong}).error, "invalid_arguments")

    def test_every_provider_is_told_what_a_tuple_holds(self):
        tools = self.open(tools=[taking(tuple[str, int], "pair", [])], builtins=False)
        for format in ("anthropic", "openai", "openai-strict", "gemini"):
            self.assertRegex(json.dumps(tools.definitions(format)), '"items": .*(?i:integer)')

    def test_methods_partials_and_more_keywords(self):
        class Shop:
            price = 2

            @tool
            def cost(self, count: "int" = 1) -> "Number":
                return self.price * count

        def tag(prefix: str, **days: date):
            """Tag."""
            return {prefix: days}

        tools = self.open(tools=[Shop().cost, functools.partial(tag, prefix="p")])
        self.assertEqual((tools.call("cost", {"count": 3}).text, Shop().cost(2)), ("6", 4))
        self.assertEqual(tools.call("tag", {"a": "2026-01-02"}).structured, {"p": {"a": "2026-01-02"}})
        self.assertEqual(tools.call("tag", {"prefix": "2026-01-02"}).structured, {"p": {}})

    def test_a_type_that_is_missing_at_run_time_is_named(self):
        def add(number: "Number"): ...

        self.assertRaisesRegex(TypeError, "`number`.*Number", tool, add)

    def test_usual_values_can_be_returned(self):
        value = {DAY: (number for number in [Decimal("1.10")]), "name": os.fsdecode(b"caf\xe9")}
        result = self.open(tools=[tool(name="get")(lambda: value)]).call("get")
        self.assertEqual(result.structured, {"2026-01-02": ["1.10"], "name": "caf?"})
