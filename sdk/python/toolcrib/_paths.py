"""File names that are not UTF-8.

Python has a lone surrogate for each such byte, which JSON cannot carry. The protocol has a NUL, and then the character
with that byte's number.
"""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

StrPath: TypeAlias = str | os.PathLike[str]

_SURROGATES = range(0xDC80, 0xDD00)
_TO_PROTOCOL = {code: f"\0{code & 0xFF:c}" for code in _SURROGATES}
_TO_BASH = {code: f"\\x{code & 0xFF:x}" for code in _SURROGATES} | {ord("\\"): r"\\", ord("'"): r"\'"}


def sent(path: StrPath) -> str:
    name = os.fsdecode(path)
    if "\0" in name:
        raise ValueError(f"The path {name!r} holds a NUL character.")
    return name.translate(_TO_PROTOCOL)


def listed(paths: StrPath | Iterable[StrPath]) -> list[StrPath]:
    """One path is a list of one, and not of its letters."""
    return [paths] if isinstance(paths, (str, os.PathLike)) else list(paths)


def received(name: str) -> str:
    return re.sub("\0(.)", lambda escape: chr(0xDC00 + ord(escape[1])), name) if "\0" in name else name


def named(record: Any) -> Any:
    """The history has such a name as a list of its bytes."""
    if isinstance(record, list):
        return [named(item) for item in record]
    if not isinstance(record, dict):
        return record
    return {
        key: os.fsdecode(bytes(field)) if key in ("path", "from") and isinstance(field, list) else named(field)
        for key, field in record.items()
    }


def sent_command(command: StrPath | Sequence[StrPath]) -> str | list[str]:
    """A command with such a name becomes a line in which bash spells out the bytes."""
    words = command if isinstance(command, str) else [os.fsdecode(word) for word in listed(command)]
    line = words if isinstance(words, str) else shlex.join(words)
    return f"eval $'{line.translate(_TO_BASH)}'" if re.search("[\udc80-\udcff]", line) else words
