"""Each operation once. `Toolset` and `AsyncToolset` make methods of them."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ._connection import Message
from ._errors import Error
from ._paths import StrPath, listed, named, received, sent, sent_command
from ._result import Format, Result
from ._session import Request
from ._types import Applied, Completed, Copy, Entry, Explanation, Found, Match, Restored, Review, Step


def _as_it_is(value: Any) -> Any:
    return value


def definitions(format: Format) -> Request[list[dict[str, Any]]]:
    """The value of a request's `tools` field, in the shape of this API."""
    return Request("definitions", {"format": format}, _as_it_is)


def instructions() -> Request[str]:
    """Text for the system prompt, such as the list of skills."""
    return Request("instructions", {}, _as_it_is)


def call(name: str, arguments: Mapping[str, Any] | str | None = None) -> Request[Result]:
    """Calls a tool, with arguments or with the text that a model wrote for them. A failure is a result."""
    return Request("call", {"name": name, "arguments": arguments or {}}, lambda result: Result(**result))


def explain(name: str, arguments: Mapping[str, Any] | str | None = None) -> Request[Explanation]:
    """Tells what policy would say to a call, without making it."""
    return Request("explain", {"name": name, "arguments": arguments or {}}, lambda answer: Explanation(**answer))


def run(
    command: StrPath | Sequence[StrPath],
    *,
    cwd: StrPath | None = None,
    env: Mapping[str, str] | None = None,
    input: bytes | None = None,
    timeout: float | None = None,
    on_stdout: Callable[[bytes], object] | None = None,
    on_stderr: Callable[[bytes], object] | None = None,
) -> Request[Completed]:
    """Runs a line in bash, or a program with its arguments, under the policy of `run_commands`.

    Rules do not judge `env`, so never let a model choose its names. The callbacks get the output as it comes.
    """
    output = {"stdout": bytearray(), "stderr": bytearray()}
    listeners = {"stdout": on_stdout, "stderr": on_stderr}

    def on_event(event: Message) -> None:
        piece = b64decode(event["data"])
        output[event["stream"]] += piece
        if listener := listeners[event["stream"]]:
            listener(piece)

    def on_error(error: Exception) -> None:
        if isinstance(error, Error):
            error.stdout, error.stderr = bytes(output["stdout"]), bytes(output["stderr"])

    def parse(end: Message) -> Completed:
        return Completed(end["exit_code"], bytes(output["stdout"]), bytes(output["stderr"]), end["notes"])

    params = {
        "command": sent_command(command),
        "cwd": cwd,
        "env": env or {},
        "input": None if input is None else b64encode(input).decode(),
        "timeout_seconds": timeout,
    }
    return Request("run", params, parse, on_event, on_error)


def read_bytes(path: StrPath) -> Request[bytes]:
    """A file's bytes, with stand-ins for secrets, under the policy of `read_files`."""
    return Request("read", {"path": sent(path)}, b64decode)


def write_bytes(path: StrPath, data: bytes) -> Request[None]:
    """Replaces a file, or creates it with its folders, under the policy of `editor`."""
    return Request("write", {"path": sent(path), "data": b64encode(data).decode()}, _as_it_is)


def resolve(path: StrPath) -> Request[str]:
    """The absolute path with its symlinks followed, as the tools see it. It need not exist."""
    return Request("resolve", {"path": sent(path)}, received)


def stat(path: StrPath) -> Request[Entry]:
    """What is at a path, under the policy of `read_files`."""
    return Request("stat", {"path": sent(path)}, _entry)


def list_dir(path: StrPath = ".") -> Request[list[Entry]]:
    """A folder's entries by name, under the policy of `read_files`."""
    return Request("list", {"path": sent(path)}, lambda entries: [_entry(entry) for entry in entries])


def _entry(entry: Message) -> Entry:
    return Entry(received(entry["name"]), entry["kind"], entry["size"], entry["is_symlink"])


def make_dir(path: StrPath) -> Request[None]:
    """Creates a folder with its parents, as the command `mkdir -p`."""
    return Request("make_dir", {"path": sent(path)}, _as_it_is)


def remove(path: StrPath, *, recursive: bool = False) -> Request[None]:
    """Removes a file or a symlink, or with `recursive` a folder too, as the command `rm`."""
    return Request("remove", {"path": sent(path), "recursive": recursive}, _as_it_is)


def search(text: str, path: StrPath = ".", *, glob: str | None = None, limit: int | None = None) -> Request[Found]:
    """The lines that hold exactly this text, in the files that `search_codebase` would search. Paths are absolute."""

    def parse(found: Message) -> Found:
        matches = [Match(received(match["path"]), match["line"], match["text"]) for match in found["matches"]]
        return Found(matches, found["truncated"])

    return Request("search", {"text": text, "path": sent(path), "glob": glob, "limit": limit}, parse)


def list_files(path: StrPath = ".") -> Request[list[str]]:
    """The absolute paths of the files that `search_codebase` would search, in order."""
    return Request("files", {"path": sent(path)}, lambda paths: [received(each) for each in paths])


def history() -> Request[list[Step]]:
    """The workspace's steps, as `toolcrib history` lists them."""
    return Request("history", {}, named)


def diff(
    step: int | None = None,
    *,
    only: Iterable[int] | None = None,
    conversation: str | None = None,
    paths: Iterable[StrPath] | None = None,
) -> Request[str]:
    """The net change of a step, of `only` some, or of a conversation, with stand-ins. The default is the last step."""
    return Request("diff", _selection(only if step is None else [step], conversation, paths), _as_it_is)


def rewind(
    step: int | None = None,
    *,
    only: Iterable[int] | None = None,
    conversation: str | None = None,
    paths: Iterable[StrPath] | None = None,
    force: bool = False,
    dry_run: bool = False,
) -> Request[Restored]:
    """Takes back a step and all later ones, `only` some, or a conversation's. The default is the last step."""
    params = {"step": step, **_selection(only, conversation, paths), "force": force, "dry_run": dry_run}
    return Request("rewind", params, named)


def _selection(only: Iterable[int] | None, conversation: str | None, paths: Iterable[StrPath] | None) -> Message:
    return {"only": None if only is None else list(only), "conversation": conversation, "paths": _paths(paths)}


def _paths(paths: Iterable[StrPath] | None) -> list[str] | None:
    return None if paths is None else [sent(path) for path in listed(paths)]


def undo() -> Request[list[str]]:
    """Takes back the last edit, and gives the paths of its files."""
    return Request("undo", {}, _as_it_is)


def redo(*, force: bool = False, dry_run: bool = False) -> Request[Restored]:
    """Reverses the last rewind or undo."""
    return Request("redo", {"force": force, "dry_run": dry_run}, named)


def review(conversation: str | None = None, *, all: bool = False) -> Request[Review]:
    """What a conversation did, or `all` of them. The default is the latest that changed anything."""
    return Request("review", {"conversation": conversation, "all": all}, named)


def review_html(conversation: str | None = None, *, all: bool = False) -> Request[str]:
    """The same as one self-contained page, with the diffs."""
    return Request("review", {"conversation": conversation, "all": all, "html": True}, _as_it_is)


def copies() -> Request[list[Copy]]:
    """The project's copies. These four methods are for a toolset that is not in one."""
    return Request("copies", {}, named)


def apply_copy(
    name: str, *, paths: Iterable[StrPath] | None = None, with_code: bool = False, dry_run: bool = False
) -> Request[Applied]:
    """Merges a copy's work into the project, as one step. Files that run code are denied, unless `with_code`."""
    params = {"name": name, "paths": _paths(paths), "with_code": with_code, "dry_run": dry_run}
    return Request("apply_copy", params, named)


def discard_copy(name: str) -> Request[None]:
    """Removes a copy that is not in use."""
    return Request("discard_copy", {"name": name}, _as_it_is)


def restore_copy(name: str) -> Request[None]:
    """Brings back a copy that was discarded."""
    return Request("restore_copy", {"name": name}, _as_it_is)
