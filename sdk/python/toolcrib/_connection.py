"""The binary's process, and lines of JSON-RPC to it and from it.

One thread reads. It runs none of the program's code: it only passes each message to the request that it belongs to.
"""

import itertools
import json
import logging
import os
import subprocess
import threading
import weakref
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, Any, TypeAlias, cast

from ._errors import Closed, TooLarge
from ._json import encode

Message: TypeAlias = dict[str, Any]
Deliver: TypeAlias = Callable[[Message | BaseException], None]

_MAX_LINE_BYTES = 96 << 20
_SECONDS_TO_EXIT = 15
_STDERR_LINES_KEPT = 20

_log = logging.getLogger("toolcrib")
_connections: "weakref.WeakSet[Connection]" = weakref.WeakSet()


class Connection:
    def __init__(self, words: Sequence[str], env: Mapping[str, str] | None, on_stray: Callable[[Message], None]):
        """`on_stray` gets the binary's requests that outlive ours, such as a job's question about a host."""
        pipe = subprocess.PIPE
        try:
            # In a session of its own, so that Ctrl-C is the program's to handle.
            self._process = subprocess.Popen(
                words, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except OSError as error:
            raise Closed(f"Cannot start {words[0]}: {error.strerror}.") from error
        self.pid = self._process.pid
        self._stdin = cast(IO[bytes], self._process.stdin)
        self._on_stray = on_stray
        self._ids = itertools.count(1)
        self._waiting: dict[int, Deliver] = {}
        self._why_closed: str | None = None
        self._is_inherited = False
        self._write_lock = threading.Lock()
        self._last_stderr: deque[str] = deque(maxlen=_STDERR_LINES_KEPT)
        self._stderr_reader = threading.Thread(target=self._read_stderr, name="toolcrib-stderr", daemon=True)
        self._stderr_reader.start()
        threading.Thread(target=self._read, name="toolcrib", daemon=True).start()
        _connections.add(self)

    def request(self, method: str, params: Message, deliver: Deliver) -> int:
        """Sends a request. `deliver` gets all that belongs to it, and last its response."""
        id = next(self._ids)
        line = _line({"id": id, "method": method, "params": params})
        # Listed before the check, so that either this sees the end, or the end sees this.
        self._waiting[id] = deliver
        if self._why_closed:
            self._waiting.pop(id, None)
            raise Closed(self._why_closed)
        self._write(line)
        return id

    def cancel(self, id: int) -> None:
        """Stops a request, unless it has been answered."""
        if self._waiting.pop(id, None):
            self.send({"method": "notifications/cancelled", "params": {"requestId": id}})

    def send(self, message: Message) -> None:
        self._write(_line(message))

    def close(self) -> None:
        """Fails what waits, and returns once the binary and all that it started have ended."""
        if self._is_inherited:
            return
        self._end("The toolset is closed.")
        self._process.terminate()
        with self._write_lock, suppress(OSError):
            self._stdin.close()
        try:
            self._process.wait(_SECONDS_TO_EXIT)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _write(self, line: bytes) -> None:
        # If the binary has gone, the reader tells everyone why.
        with self._write_lock, suppress(OSError, ValueError):
            self._stdin.write(line)
            self._stdin.flush()

    def _read(self) -> None:
        with cast(IO[bytes], self._process.stdout) as stdout:
            try:
                for line in stdout:
                    self._route(json.loads(line))
            except ValueError:
                # Half a line from a binary that was killed, or TOOLCRIB_BIN names some other program.
                self._process.kill()
        status = self._process.wait()
        self._stderr_reader.join(1)
        ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        self._end("\n".join([f"toolcrib {ending}.", *self._last_stderr]))

    def _route(self, message: Message) -> None:
        if message.get("method") == "notifications/cancelled":
            # It names a request of the binary's, and only the one who answers that knows the id.
            for each in list(self._waiting.values()):
                each(message)
            return
        if "method" in message:
            deliver = self._waiting.get(message.get("params", {}).get("request"))
        else:
            deliver = self._waiting.pop(message.get("id", 0), None)
        if deliver:
            deliver(message)
        elif "method" in message and "id" in message:
            self._on_stray(message)

    def _read_stderr(self) -> None:
        with cast(IO[bytes], self._process.stderr) as stderr:
            for line in stderr:
                text = line.decode(errors="replace").rstrip()
                self._last_stderr.append(text)
                _log.warning("%s", text)

    def _end(self, why: str) -> None:
        self._why_closed = self._why_closed or why
        for id in list(self._waiting):
            if deliver := self._waiting.pop(id, None):
                deliver(Closed(self._why_closed))

    def _disown(self) -> None:
        """The binary ends when its input does, so a forked child must not hold that open."""
        self._is_inherited = True
        self._why_closed = "This toolset belongs to the parent process. Open another after a fork."
        if not self._stdin.closed:
            with open(os.devnull, "wb") as nothing:
                os.dup2(nothing.fileno(), self._stdin.fileno())


def _line(message: Message) -> bytes:
    # Half a character in a tool's result is only for show. In a request, it could name another file.
    errors = "strict" if "method" in message else "replace"
    try:
        line = f"{encode({'jsonrpc': '2.0', **message})}\n".encode(errors=errors)
    except UnicodeEncodeError as error:
        around = error.object[max(error.start - 20, 0) : error.end + 20]
        raise ValueError(f"This has to be UTF-8, and is not: {around!r}.") from None
    if len(line) > _MAX_LINE_BYTES:
        raise TooLarge(f"One message holds at most {_MAX_LINE_BYTES >> 20} MB.")
    return line


def _disown_all() -> None:
    for connection in _connections:
        connection._disown()


os.register_at_fork(after_in_child=_disown_all)
