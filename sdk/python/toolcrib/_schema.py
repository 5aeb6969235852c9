"""From annotations to JSON Schema, and from JSON to the values that the annotations name."""

import dataclasses
import enum
import functools
import inspect
import json
import os
import sys
import types
import typing
from collections import Counter, OrderedDict, abc, deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints
from uuid import UUID

from ._json import plain


@dataclass(frozen=True)
class Shape:
    """An annotation's schema, and the way to its value from JSON that has passed that schema."""

    schema: dict[str, Any]
    load: Callable[[Any], Any] = lambda value: value

    def having(self, **keywords: object) -> "Shape":
        return Shape(self.schema | keywords, self.load)


def _moment(cls: type[datetime] | type[time], format: str) -> Shape:
    # Python 3.10 does not know the Z.
    return Shape({"type": "string", "format": format}, lambda text: cls.fromisoformat(text.replace("Z", "+00:00")))


_SIMPLE: dict[Any, Shape] = {
    Any: Shape({}),
    object: Shape({}),
    str: Shape({"type": "string"}),
    bytes: Shape({"type": "string"}, str.encode),
    int: Shape({"type": "integer"}, int),
    float: Shape({"type": "number"}, float),
    Decimal: Shape({"type": ["string", "number"]}, lambda number: Decimal(str(number))),
    bool: Shape({"type": "boolean"}),
    None: Shape({"type": "null"}),
    type(None): Shape({"type": "null"}),
    os.PathLike: Shape({"type": "string"}, Path),
    UUID: Shape({"type": "string", "format": "uuid"}, UUID),
    date: Shape({"type": "string", "format": "date"}, date.fromisoformat),
    datetime: _moment(datetime, "date-time"),
    time: _moment(time, "time"),
    timedelta: Shape({"type": "number", "description": "In seconds"}, lambda seconds: timedelta(seconds=seconds)),
}
# What each kind of collection is made as.
_ARRAYS: dict[Any, type] = {
    **{kind: kind for kind in (list, tuple, set, frozenset, deque)},
    **dict.fromkeys([abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable], list),
    **dict.fromkeys([abc.Set, abc.MutableSet], set),
}
_OBJECTS: dict[Any, type] = {
    **{kind: kind for kind in (dict, OrderedDict, Counter)},
    **dict.fromkeys([abc.Mapping, abc.MutableMapping], dict),
}
_JSON_TYPES: dict[str, Any] = {
    "null": type(None),
    "boolean": bool,
    "string": str,
    "integer": int,
    "number": (int, float),
    "array": list,
    "object": dict,
}


def parameters_of(function: Callable[..., Any]) -> Shape:
    """The shape of a function's parameters. It loads a dict of keyword arguments."""
    reader = _Reader()
    shape = reader.parameters(function)
    return shape.having(**{"$defs": reader.definitions}) if reader.definitions else shape


class _Reader:
    def __init__(self) -> None:
        self.definitions: dict[str, Any] = {}
        """The schemas that others refer to, from the root."""
        self._enclosing: dict[object, Shape] = {}
        """A reference to each type that is being read, for one that holds itself."""

    def parameters(self, function: Callable[..., Any]) -> Shape:
        fields, required, defaults, others = {}, [], {}, None
        # What a partial has been given is not the model's to choose.
        bound = function.keywords if isinstance(function, functools.partial) else {}
        for name, parameter in inspect.signature(function).parameters.items():
            if name == "self" or name in bound or parameter.kind is parameter.VAR_POSITIONAL:
                continue
            if parameter.kind is parameter.POSITIONAL_ONLY:
                raise TypeError(f"The parameter `{name}` cannot be given by name.")
            hint, default = _hint_of(parameter, function), parameter.default
            if _is_pydantics(default) and hasattr(default, "is_required"):
                # `limit: int = Field(10)`, where Python's own default would be the Field itself.
                hint = Annotated[hint, default]
                defaults[name] = functools.partial(default.get_default, call_default_factory=True)
                default = parameter.empty if default.is_required() else None
            if parameter.kind is parameter.VAR_KEYWORD:
                others = self.shape(hint)
                continue
            fields[name] = self.shape(hint)
            if default is parameter.empty:
                required.append(name)
            elif isinstance(default, (str, int, float, enum.Enum)) and default not in (float("inf"), -float("inf")):
                fields[name] = fields[name].having(default=plain(default))
        shape = _object(fields, required, others)

        def load(given: Any) -> Any:
            return {name: make() for name, make in defaults.items()} | shape.load(given) | bound

        return Shape(shape.schema, load)

    def shape(self, annotation: Any) -> Shape:
        origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
        if origin is Annotated:
            has_rules = any(map(_is_pydantics, arguments[1:]))
            inner = self._by_pydantic(annotation) if has_rules else self.shape(arguments[0])
            texts = [text for text in arguments[1:] if isinstance(text, str)]
            return inner.having(description=" ".join(texts)) if texts else inner
        # By name, since `typing_extensions` has its own.
        if getattr(origin, "_name", None) in ("Required", "NotRequired", "ReadOnly", "Final"):
            return self.shape(arguments[0])
        if getattr(origin, "_name", None) == "LiteralString":
            return _SIMPLE[str]
        if type(origin).__name__ == "TypeAliasType":
            return self._named(origin, lambda: self.shape(origin.__value__))
        if isinstance(origin, typing.NewType):
            return self.shape(origin.__supertype__)
        if isinstance(origin, typing.TypeVar):
            return self.shape(origin.__bound__ or Any)
        if isinstance(origin, dataclasses.InitVar):
            return self.shape(origin.type)
        if origin in _SIMPLE:
            return _SIMPLE[origin]
        if origin is Literal:
            return _choice(arguments)
        if origin in (Union, types.UnionType):
            return _union([self.shape(argument) for argument in arguments])
        if origin is tuple and arguments and arguments[-1] is not ...:
            return _tuple([self.shape(argument) for argument in arguments])
        if origin in _ARRAYS:
            item = self.shape(arguments[0] if arguments else Any)
            return Shape({"type": "array", "items": item.schema}, lambda items: _ARRAYS[origin](map(item.load, items)))
        if origin in _OBJECTS:
            keys, values = (*arguments, Any, Any)[:2]
            return _mapping(_OBJECTS[origin], self.shape(keys), self.shape(values))
        if isinstance(origin, type):
            return self._named(origin, lambda: self._class(origin, annotation))
        raise _no_schema(annotation)

    def _class(self, cls: Any, annotation: Any) -> Shape:
        if issubclass(cls, enum.Enum):
            return _choice(list(cls))
        if issubclass(cls, PurePath):
            return Shape({"type": "string"}, cls)
        if hasattr(cls, "__get_pydantic_core_schema__") or hasattr(cls, "__pydantic_core_schema__"):
            return self._by_pydantic(annotation)
        if hasattr(cls, "__required_keys__"):
            return self._typed_dict(cls)
        if dataclasses.is_dataclass(cls) or hasattr(cls, "_fields"):
            make: Any = cls
            arguments = self.parameters(make)
            return Shape(arguments.schema, lambda value: make(**arguments.load(value)))
        raise _no_schema(annotation)

    def _typed_dict(self, cls: Any) -> Shape:
        hints = get_type_hints(cls, localns={cls.__name__: cls}, include_extras=True)
        # The class itself misses these marks where the annotations are strings.
        marks = {name: getattr(get_origin(hint), "_name", None) for name, hint in hints.items()}
        required = [
            name
            for name, mark in marks.items()
            if mark == "Required" or (mark != "NotRequired" and name in cls.__required_keys__)
        ]
        return _object({name: self.shape(hint) for name, hint in hints.items()}, required)

    def _named(self, kind: Any, read: Callable[[], Shape]) -> Shape:
        name = f"{kind.__module__}.{kind.__name__}"
        if kind in self._enclosing:
            self.definitions.setdefault(name, None)
            return self._enclosing[kind]
        self._enclosing[kind] = Shape({"$ref": f"#/$defs/{name}"}, lambda value: shape.load(value))
        shape: Shape = read()
        del self._enclosing[kind]
        if name in self.definitions:
            self.definitions[name] = shape.schema
        return shape

    def _by_pydantic(self, annotation: Any) -> Shape:
        from pydantic import TypeAdapter

        adapter = TypeAdapter(annotation)
        # Two models of one name may both be among the parameters.
        prefix = f"{len(self.definitions)}." if self.definitions else ""
        schema = adapter.json_schema(ref_template=f"#/$defs/{prefix}{{model}}")
        self.definitions.update({prefix + name: each for name, each in schema.pop("$defs", {}).items()})
        return Shape(schema, lambda value: adapter.validate_json(json.dumps(value)))


def _hint_of(parameter: inspect.Parameter, owner: Any) -> Any:
    """One at a time, so that a return type which is imported only for the type checker does no harm."""
    if parameter.annotation is parameter.empty:
        return Any
    owner = inspect.unwrap(owner.func if isinstance(owner, functools.partial) else owner)
    names = getattr(owner, "__globals__", None) or getattr(sys.modules.get(owner.__module__), "__dict__", {})
    own_name = {owner.__name__: owner} if isinstance(owner, type) else {}
    holder = types.SimpleNamespace(__annotations__={"hint": parameter.annotation})
    try:
        return get_type_hints(holder, names, own_name, include_extras=True)["hint"]
    except NameError as error:
        raise TypeError(f"The type of `{parameter.name}` has to be known in its module at run time: {error}.") from None


def _is_pydantics(value: object) -> bool:
    return type(value).__module__.partition(".")[0] in ("pydantic", "annotated_types")


def _no_schema(annotation: object) -> TypeError:
    return TypeError(f"No schema can be made of the annotation {annotation!r}. Give a `schema`.")


def _object(fields: dict[str, Shape], required: list[str], others: Shape | None = None) -> Shape:
    schema = {
        "type": "object",
        "properties": {name: field.schema for name, field in fields.items()},
        "required": required,
        "additionalProperties": (others.schema or True) if others else False,
    }
    other = others or _SIMPLE[Any]
    return Shape(schema, lambda given: {name: fields.get(name, other).load(value) for name, value in given.items()})


def _mapping(make: type, keys: Shape, values: Shape) -> Shape:
    def load_key(key: str) -> Any:
        # In JSON every key is a string.
        is_text = _may_be(key, keys.schema) or keys.schema.get("type") == "string"
        return keys.load(key if is_text else json.loads(key))

    def load(items: Mapping[str, Any]) -> Any:
        return make({load_key(key): values.load(value) for key, value in items.items()})

    names = {"propertyNames": keys.schema} if keys.schema.get("type") == "string" and "enum" in keys.schema else {}
    return Shape({"type": "object", "additionalProperties": values.schema or True, **names}, load)


def _tuple(members: list[Shape]) -> Shape:
    schemas = [member.schema for member in members]
    schema = {"type": "array", "items": schemas[0], "minItems": len(members), "maxItems": len(members)}
    if any(each != schemas[0] for each in schemas):
        # Some providers read only `items`.
        schema |= {"prefixItems": schemas, "items": {"anyOf": schemas}}
    return Shape(schema, lambda items: tuple(member.load(item) for member, item in zip(members, items, strict=True)))


def _choice(choices: Sequence[object]) -> Shape:
    values = [plain(choice) for choice in choices]
    kinds = [name for name, cls in _JSON_TYPES.items() if all(type(value) is cls for value in values)]
    schema = {"type": kinds[0], "enum": values} if kinds else {"enum": values}
    return Shape(schema, lambda value: choices[values.index(value)])


def _union(members: list[Shape]) -> Shape:
    def load(value: Any) -> Any:
        *others, last = [member for member in members if _may_be(value, member.schema)] or members
        for member in others:
            with suppress(ValueError, TypeError, ArithmeticError):
                return member.load(value)
        return last.load(value)

    return Shape({"anyOf": [member.schema for member in members]}, load)


def _may_be(value: Any, schema: dict[str, Any]) -> bool:
    """Enough to tell the members of a union apart, for a value that fits one of them."""
    if "anyOf" in schema:
        return any(_may_be(value, member) for member in schema["anyOf"])
    kinds = schema.get("type", list(_JSON_TYPES))
    kinds = [kinds] if isinstance(kinds, str) else kinds
    if not isinstance(value, tuple(_JSON_TYPES[kind] for kind in kinds)) or value not in schema.get("enum", [value]):
        return False
    if isinstance(value, bool) and "boolean" not in kinds:
        return False
    if isinstance(value, list):
        return all(_may_be(item, schema.get("items") or {}) for item in value)
    if not isinstance(value, dict):
        return "const" not in schema or value == schema["const"]
    fields, others = schema.get("properties", {}), schema.get("additionalProperties", True)
    if any(name not in value for name in schema.get("required", [])) or (others is False and value.keys() - fields):
        return False
    other = others if isinstance(others, dict) else {}
    return all(_may_be(field, fields.get(name, other)) for name, field in value.items())
