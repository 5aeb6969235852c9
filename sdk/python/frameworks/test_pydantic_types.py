"""pydantic's and `typing_extensions`' types in a tool's signature."""

from datetime import date
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, HttpUrl, PositiveInt, create_model
from typing_extensions import NotRequired, TypeAliasType, TypedDict  # noqa: UP035

Days = TypeAliasType("Days", list[date])


class Trip(BaseModel):
    model_config = ConfigDict(strict=True)
    day: date
    then: "Trip | None" = None


class Options(TypedDict):
    days: "NotRequired[Days]"


def test_models_fields_and_constraints(open_toolset):
    got = []

    def book(
        trip: Trip | None,
        site: HttpUrl,
        seats: Annotated[PositiveInt, Field(description="How many")],
        options: Options,
        rows: int = Field(10, le=20),
    ):
        got.extend([trip.then, str(site), seats, options, rows])
        return trip

    tools = open_toolset(tools=[book], builtins=False)
    schema = tools.definitions("mcp")[0]["inputSchema"]
    assert schema["required"] == ["trip", "site", "seats", "options"]
    assert schema["properties"]["seats"]["description"] == "How many"
    trip = {"day": "2026-01-01", "then": {"day": "2026-01-02", "then": None}}
    given = {"trip": trip, "site": "https://example.com", "seats": 2, "options": {}}
    assert tools.call("book", given).structured == trip
    assert got == [Trip(day=date(2026, 1, 2)), "https://example.com/", 2, {}, 10]
    for wrong in [{"seats": 0}, {"rows": 21}, {"site": "nowhere"}, {"options": {"days": ["soon"]}}]:
        assert tools.call("book", given | wrong).error == "invalid_arguments"


def test_two_models_of_one_name_stay_apart(open_toolset):
    First, Second = (create_model("Outer", item=create_model("Item", **{name: int})) for name in "ab")

    def add(first: First, second: Second):
        return first.item.a + second.item.b

    given = {"first": {"item": {"a": 1}}, "second": {"item": {"b": 2}}}
    assert open_toolset(tools=[add]).call("add", given).text == "3"
