"""Waiting for a request, blocking or async, and meanwhile answering what the binary asks of the program.

The binary's messages name the request that they belong to. So a tool or an approver runs with the context variables
of the code that made the call, and on its event loop.
"""

import asyncio
import contextvars
import inspect
import queue
import threading
import weakref
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ._connection import Connection, Message
from ._errors import exception_of
from ._json import plain
from ._tool import Tool
from ._types import Approval, ApprovalRequest, Approve, Ask, Question

T = TypeVar("T")

_PROTOCOL_VERSION = 1


@dataclass(frozen=True)
class Request(Generic[T]):
    """One operation, whichever way it is waited for."""

    method: str
    params: Message
    parse: Callable[[Any], T]
    on_event: Callable[[Message], object] = lambda event: None
    on_error: Callable[[Exception], object] = lambda error: None

    def outcome(self, response: Message) -> T:
        if "error" not in response:
            return self.parse(response["result"]["value"])
        error = exception_of(response["error"])
        self.on_error(error)
        raise error


class Session:
    """A running binary. It ends when this is closed or collected, or when the program exits."""

    def __init__(
        self,
        words: Sequence[str],
        env: Mapping[str, str] | None,
        name: str,
        settings: Message,
        tools: Sequence[Tool[..., Any]],
        approve: Approve | None,
        ask: Ask | None,
    ):
        self._tools = {tool.name: tool for tool in tools}
        self._approve = approve
        self._ask = ask
        # The connection's thread must not keep this alive.
        answer = weakref.WeakMethod(self._answer_stray)
        self.connection = Connection(words, env, lambda message: (answer() or _ignore)(message))
        self.close = weakref.finalize(self, self.connection.close)

        self.opened: Future[Message] = Future()
        """What the binary said of itself."""
        self.opened.set_running_or_notify_cancel()
        declared = [tool.declaration() for tool in tools]
        program = {"version": _PROTOCOL_VERSION, "tools": declared, "can_ask": ask is not None, **settings}
        params = {
            "protocolVersion": "2025-11-25",
            "clientInfo": {"name": name, "version": str(_PROTOCOL_VERSION)},
            "capabilities": {"experimental": {"toolcrib": program}},
        }
        self.connection.request("initialize", params, _settling(self.opened))

    def wait(self, request: Request[T], approve: Approve | None) -> T:
        inbox: queue.SimpleQueue[Message | BaseException] = queue.SimpleQueue()
        id = self._send(request, approve, inbox.put)
        try:
            while True:
                match inbox.get():
                    case BaseException() as error:
                        raise error
                    case {"method": "toolcrib/event", "params": event}:
                        request.on_event(event)
                    case {"method": "toolcrib/invoke"} as message:
                        # Elsewhere, so that its timeout can end the wait.
                        _in_thread(_finish, self._invoke(message, _call_here))
                    case {"method": "toolcrib/approve" | "toolcrib/ask"} as message:
                        _finish(self._consult(message, approve, _call_here))
                    case {"result": _} | {"error": _} as response:
                        return request.outcome(response)
        finally:
            self.connection.cancel(id)

    async def await_(self, request: Request[T], approve: Approve | None) -> T:
        loop = asyncio.get_running_loop()
        inbox: asyncio.Queue[Message | BaseException] = asyncio.Queue()
        tasks: dict[object, asyncio.Task[None]] = {}

        def deliver(message: Message | BaseException) -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(inbox.put_nowait, message)

        async def consult(message: Message) -> None:
            try:
                await self._consult(message, approve, _call_aside)
            except Exception as error:
                inbox.put_nowait(error)

        id = self._send(request, approve, deliver)
        try:
            while True:
                match await inbox.get():
                    case BaseException() as error:
                        raise error
                    case {"method": "toolcrib/event", "params": event}:
                        request.on_event(event)
                    case {"method": "toolcrib/invoke"} as message:
                        tasks[message["id"]] = loop.create_task(self._invoke(message, _call_aside))
                    case {"method": "toolcrib/approve" | "toolcrib/ask"} as message:
                        tasks[message["id"]] = loop.create_task(consult(message))
                    case {"method": "notifications/cancelled", "params": {"requestId": gone}} if gone in tasks:
                        tasks.pop(gone).cancel()
                    case {"result": _} | {"error": _} as response:
                        return request.outcome(response)
        finally:
            self.connection.cancel(id)
            for task in tasks.values():
                task.cancel()

    def _send(self, request: Request[T], approve: Approve | None, deliver: Callable[[Any], None]) -> int:
        params = {**request.params, "can_approve": bool(approve or self._approve)}
        return self.connection.request(f"toolcrib/{request.method}", params, deliver)

    async def _invoke(self, message: Message, call: Callable[..., Awaitable[Any]]) -> None:
        """Runs one of the program's tools. What it raises is the call's result."""
        tool = self._tools[message["params"]["name"]]
        kind = "invalid_arguments"
        try:
            arguments = tool.parameters.load(message["params"]["arguments"])
            kind = "failed"
            self._reply(message, plain(await call(tool.function, **arguments)))
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            failure = {"code": -32000, "message": f"{type(error).__name__}: {error}", "data": {"kind": kind}}
            self.connection.send({"id": message["id"], "error": failure})

    async def _consult(self, message: Message, approve: Approve | None, call: Callable[..., Awaitable[Any]]) -> None:
        """Puts a question to the person."""
        details = message["params"]["details"]
        if message["method"] == "toolcrib/ask":
            return self._reply(message, await call(self._ask, Question(**details)))
        answer = None
        for approver in (approve, self._approve):
            if approver and answer is None:
                answer = await call(approver, ApprovalRequest(**details))
        # Only `True` is a yes: "no" is truthy.
        return self._reply(message, answer if isinstance(answer, Approval | None) else Approval(answer is True))

    def _answer_stray(self, message: Message) -> None:
        def answer() -> None:
            try:
                if message["method"] == "toolcrib/approve":
                    return _finish(self._consult(message, None, _call_here))
            except Exception as error:
                return self._reply(message, Approval(False, f"{type(error).__name__}: {error}"))
            return self.connection.send({"id": message["id"], "error": {"code": -32000, "message": "Nobody waits."}})

        _in_thread(answer)

    def _reply(self, message: Message, value: object) -> None:
        self.connection.send({"id": message["id"], "result": {"value": value}})


def _settling(opened: Future[Message]) -> Callable[[Message | BaseException], None]:
    def settle(response: Message | BaseException) -> None:
        if isinstance(response, BaseException):
            opened.set_exception(response)
        elif "error" in response:
            opened.set_exception(exception_of(response["error"]))
        else:
            opened.set_result(response["result"])

    return settle


def _ignore(message: Message) -> None:
    pass


async def _call_here(function: Callable[..., Any], /, *args: object, **kwargs: object) -> Any:
    """For a thread that may block. It never suspends, so `_finish` can drive what awaits it."""
    value = function(*args, **kwargs)
    # This thread may be inside an event loop that it is blocking, so an async function gets another.
    return _in_thread(asyncio.run, value).result() if inspect.iscoroutine(value) else value


async def _call_aside(function: Callable[..., Any], /, *args: object, **kwargs: object) -> Any:
    """For an event loop, which a plain function must not block."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    value = await asyncio.wrap_future(_in_thread(lambda: function(*args, **kwargs)))
    return await value if inspect.isawaitable(value) else value


def _finish(coroutine: Any) -> None:
    """Runs a coroutine that never suspends."""
    with suppress(StopIteration):
        coroutine.send(None)


def _in_thread(function: Callable[..., T], *args: object) -> Future[T]:
    """A pool would be used up by tools that hang, and would keep the program from exiting."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function(*args))
        except StopIteration:
            # asyncio's futures refuse this one, and would never be done.
            future.set_exception(RuntimeError("the function raised StopIteration"))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    return future
