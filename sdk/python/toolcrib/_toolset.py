"""A workspace's tools under one policy, with methods that block or that are awaited."""

import asyncio
import functools
import inspect
import os
from collections.abc import Callable, Coroutine, Mapping, Sequence
from pathlib import Path
from typing import Any, Concatenate, Literal, ParamSpec, TypeVar

from . import _operations
from ._binary import find_binary
from ._paths import StrPath, listed, received
from ._session import Request, Session
from ._tool import Tool, tool
from ._types import Approve, Ask, Policy

P = ParamSpec("P")
T = TypeVar("T")
View = TypeVar("View", bound="BaseToolset")


class BaseToolset:
    """What `Toolset` and `AsyncToolset` share."""

    def __init__(
        self,
        workspace: StrPath = ".",
        *,
        tools: Sequence[Callable[..., Any]] = (),
        policies: Mapping[str, Policy] | None = None,
        approve: Approve | None = None,
        ask: Ask | None = None,
        builtins: bool = True,
        name: str = "toolcrib-python",
        copy: str | None = None,
        mode: str | None = None,
        sandbox: Literal["off", "workspace", "read-only", "strict"] | None = None,
        config: StrPath | Sequence[StrPath] = (),
        trust: bool = False,
        env: Mapping[str, str] | None = None,
    ):
        """Starts the binary in a workspace, with the user's and the project's config.

        Args:
            tools: The program's own: functions, or what `tool` has made of them.
            policies: By name or glob, over those of the config.
            approve: Decides when policy asks. Without it, such a call is denied.
            ask: Answers a tool's questions. Without it, `ask_question` is not offered.
            builtins: If false, there are only the program's tools, and no config is read.
            name: Who acted, in the history and the log.
            copy: Work in the private copy of this name, which is made on first use.
            mode: As `--mode`. So are `sandbox`, `config` and `trust` as their flags.
            env: Variables for the binary, over those of this process.
        """
        words = [find_binary(), "-C", os.path.abspath(os.path.expanduser(workspace))]
        flags = {"copy": copy, "mode": mode, "sandbox": sandbox}
        words += [f"--{flag}={value}" for flag, value in flags.items() if value is not None]
        words += [f"--config={os.fspath(file)}" for file in listed(config)]
        words += ["--trust"] if trust else []
        own = [each if isinstance(each, Tool) else tool(each) for each in tools]
        settings = {"policies": policies or {}, "builtins": builtins}
        variables = {**os.environ, **(env or {})}
        self._session = Session([*words, "serve", "--sdk"], variables, name, settings, own, approve, ask)
        self._approve: Approve | None = None
        self._after_start()

    def _after_start(self) -> None:
        pass

    @property
    def workspace(self) -> Path:
        """The folder that the tools work in, with symlinks resolved."""
        return Path(received(self._facts["workspace"]))

    @property
    def conversation(self) -> str:
        """The id under which the history and the log have these calls."""
        return str(self._facts["conversation"])

    @property
    def pid(self) -> int:
        """The id of the binary's process."""
        return self._session.connection.pid

    @property
    def _facts(self) -> Any:
        return self._session.opened.result()["capabilities"]["experimental"]["toolcrib"]

    def with_approve(self: View, approve: Approve) -> View:
        """The same toolset, with an approver that is asked first. If it answers `None`, the toolset's own decides.

        What an approver raises cancels the call, and is raised by it.
        """
        return self._view(type(self), approve)

    def as_blocking(self) -> "Toolset":
        """The same toolset, with methods that block."""
        return self._view(Toolset, self._approve)

    def as_async(self) -> "AsyncToolset":
        """The same toolset, with methods that are awaited."""
        return self._view(AsyncToolset, self._approve)

    def _view(self, cls: type[View], approve: Approve | None) -> View:
        view = cls.__new__(cls)
        view._session, view._approve = self._session, approve
        return view


def _blocking(operation: Callable[P, Request[T]]) -> Callable[Concatenate["Toolset", P], T]:
    def method(self: "Toolset", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._session.wait(operation(*args, **kwargs), self._approve)

    _describe(method, operation)
    return method


def _awaited(operation: Callable[P, Request[T]]) -> Callable[Concatenate["AsyncToolset", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncToolset", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._session.await_(operation(*args, **kwargs), self._approve)

    _describe(method, operation)
    return method


def _describe(method: Any, operation: Callable[..., object]) -> None:
    """For `help` and notebooks."""
    functools.update_wrapper(method, operation)
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    method.__signature__ = inspect.Signature([own, *inspect.signature(operation).parameters.values()])


class Toolset(BaseToolset):
    """A workspace's tools under one policy. Threads may share it, and their calls run concurrently."""

    def _after_start(self) -> None:
        if error := self._session.opened.exception():
            self.close()
            raise error

    def __enter__(self) -> "Toolset":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the binary, and all that it started."""
        self._session.close()

    definitions = _blocking(_operations.definitions)
    instructions = _blocking(_operations.instructions)
    call = _blocking(_operations.call)
    explain = _blocking(_operations.explain)
    run = _blocking(_operations.run)
    read_bytes = _blocking(_operations.read_bytes)
    write_bytes = _blocking(_operations.write_bytes)
    resolve = _blocking(_operations.resolve)
    stat = _blocking(_operations.stat)
    list_dir = _blocking(_operations.list_dir)
    make_dir = _blocking(_operations.make_dir)
    remove = _blocking(_operations.remove)
    search = _blocking(_operations.search)
    list_files = _blocking(_operations.list_files)
    history = _blocking(_operations.history)
    diff = _blocking(_operations.diff)
    rewind = _blocking(_operations.rewind)
    undo = _blocking(_operations.undo)
    redo = _blocking(_operations.redo)
    review = _blocking(_operations.review)
    review_html = _blocking(_operations.review_html)
    copies = _blocking(_operations.copies)
    apply_copy = _blocking(_operations.apply_copy)
    discard_copy = _blocking(_operations.discard_copy)
    restore_copy = _blocking(_operations.restore_copy)


class AsyncToolset(BaseToolset):
    """A `Toolset` for asyncio. Cancelling a task stops its call."""

    async def __aenter__(self) -> "AsyncToolset":
        try:
            await asyncio.wrap_future(self._session.opened)
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Ends the binary, and all that it started."""
        await asyncio.to_thread(self._session.close)

    definitions = _awaited(_operations.definitions)
    instructions = _awaited(_operations.instructions)
    call = _awaited(_operations.call)
    explain = _awaited(_operations.explain)
    run = _awaited(_operations.run)
    read_bytes = _awaited(_operations.read_bytes)
    write_bytes = _awaited(_operations.write_bytes)
    resolve = _awaited(_operations.resolve)
    stat = _awaited(_operations.stat)
    list_dir = _awaited(_operations.list_dir)
    make_dir = _awaited(_operations.make_dir)
    remove = _awaited(_operations.remove)
    search = _awaited(_operations.search)
    list_files = _awaited(_operations.list_files)
    history = _awaited(_operations.history)
    diff = _awaited(_operations.diff)
    rewind = _awaited(_operations.rewind)
    undo = _awaited(_operations.undo)
    redo = _awaited(_operations.redo)
    review = _awaited(_operations.review)
    review_html = _awaited(_operations.review_html)
    copies = _awaited(_operations.copies)
    apply_copy = _awaited(_operations.apply_copy)
    discard_copy = _awaited(_operations.discard_copy)
    restore_copy = _awaited(_operations.restore_copy)
