"""toolcrib as the backend of deepagents. Approvals are interrupts, as in `toolcrib.langchain`."""

import posixpath
from base64 import b64encode

from deepagents.backends import CompositeBackend, StateBackend
from deepagents.backends.protocol import (
    DeleteResult,
    EditResult,
    ExecuteResponse,
    FileDownloadResponse,
    FileInfo,
    FileUploadResponse,
    GlobResult,
    GrepMatch,
    GrepResult,
    LsResult,
    ReadResult,
    SandboxBackendProtocol,
    WriteResult,
)
from deepagents.backends.sandbox import MAX_BINARY_BYTES
from deepagents.backends.utils import compile_grep_include_glob, slice_read_response

from ._adapting import COMMAND_SECONDS, lines, text
from ._errors import Denied, TimedOut, TooLarge
from ._toolset import BaseToolset
from ._types import Completed
from .langchain import interrupting

__all__ = ["ToolcribBackend", "deep_backend"]

# These are for the model to read. That the binary has gone is not among them.
_FAILURES = (OSError, ValueError, TooLarge)
_ERROR_CODES = {
    FileNotFoundError: "file_not_found",
    PermissionError: "permission_denied",
    IsADirectoryError: "is_directory",
    NotADirectoryError: "invalid_path",
}
_EXIT_TIMED_OUT = 124
_EXIT_NOT_RUN = 126


def deep_backend(tools: BaseToolset) -> CompositeBackend:
    """For `create_deep_agent(backend=...)`. What deepagents stores at the top of the file system stays in its state."""
    own_folders = ["/large_tool_results/", "/conversation_history/"]
    return CompositeBackend(ToolcribBackend(tools), dict.fromkeys(own_folders, StateBackend()))


class ToolcribBackend(SandboxBackendProtocol):
    """A toolset's commands, files, search and edits. Paths are the machine's own."""

    def __init__(self, tools: BaseToolset):
        self._tools = interrupting(tools).as_blocking()

    @property
    def id(self) -> str:
        return f"toolcrib-{self._tools.conversation}"

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        try:
            return _executed(self._tools.run(command, timeout=_limit(timeout)))
        except _FAILURES as error:
            return _not_executed(error)

    async def aexecute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        # The inherited one waits in a thread, where cancelling would not stop the command.
        try:
            return _executed(await self._tools.as_async().run(command, timeout=_limit(timeout)))
        except _FAILURES as error:
            return _not_executed(error)

    def ls(self, path: str) -> LsResult:
        try:
            entries = self._tools.list_dir(path)
        except _FAILURES as error:
            return LsResult(error=_explained(path, error))
        return LsResult(
            entries=[
                FileInfo(path=posixpath.join(path, entry.name), is_dir=entry.kind == "directory", size=entry.size)
                for entry in entries
            ]
        )

    def read(self, file_path: str, offset: int = 0, limit: int = 2000) -> ReadResult:
        try:
            data = self._tools.read_bytes(file_path)
        except _FAILURES as error:
            return ReadResult(error=_explained(file_path, error))
        if b"\0" in data or data.startswith(b"%PDF-"):
            if len(data) > MAX_BINARY_BYTES:
                why = f"Binary file exceeds maximum preview size of {MAX_BINARY_BYTES} bytes"
                return ReadResult(error=f"File '{file_path}': {why}")
            return ReadResult(file_data={"content": b64encode(data).decode(), "encoding": "base64"})
        page = slice_read_response({"content": text(data), "encoding": "utf-8"}, offset, limit)
        if page.file_data:
            page.file_data["content"] = page.file_data["content"].removesuffix("\n")
        return page

    def write(self, file_path: str, content: str) -> WriteResult:
        try:
            self._tools.write_bytes(file_path, content.encode())
        except _FAILURES as error:
            return WriteResult(error=_explained(file_path, error))
        return WriteResult(path=file_path)

    def edit(self, file_path: str, old_string: str, new_string: str, replace_all: bool = False) -> EditResult:
        if not old_string:
            return EditResult(error="old_string is empty.")
        try:
            return self._edit(file_path, old_string, new_string, replace_all)
        except _FAILURES as error:
            return EditResult(error=_explained(file_path, error))

    def _edit(self, path: str, old: str, new: str, replace_all: bool) -> EditResult:
        # The editor refuses a string that is there twice, so only `replace_all` has to count first.
        count = self._count(path, old) if replace_all else 1
        # It also finds text that was quoted with other line ends or indentation.
        edit = {"path": path, "old_text": old, "new_text": new, "replace_all": replace_all}
        result = self._tools.call("editor", edit)
        if not result.is_error:
            return EditResult(path=path, occurrences=max(count, 1))
        if result.error != "failed":
            return EditResult(error=result.text)
        count = self._count(path, old)
        if count > 1 and not replace_all:
            return EditResult(error=f"The string is there multiple times ({count}). Quote more, or set replace_all.")
        return EditResult(error=lines("" if count else "String not found.", result.text))

    def _count(self, path: str, string: str) -> int:
        return text(self._tools.read_bytes(path)).replace("\r\n", "\n").count(string.replace("\r\n", "\n"))

    def delete(self, file_path: str) -> DeleteResult:
        try:
            self._tools.remove(file_path, recursive=True)
        except _FAILURES as error:
            return DeleteResult(error=_explained(file_path, error))
        return DeleteResult(path=file_path)

    def grep(
        self, pattern: str, path: str | None = None, glob: str | None = None, *, max_count: int | None = None
    ) -> GrepResult:
        root = self._root(path)
        try:
            found = self._tools.search(pattern, root, glob=glob, limit=max_count)
        except _FAILURES as error:
            return GrepResult(error=_explained(root, error))
        matches = [GrepMatch(path=match.path, line=match.line, text=match.text) for match in found.matches]
        return GrepResult(matches=matches, truncated=found.truncated)

    def glob(self, pattern: str, path: str | None = None) -> GlobResult:
        root = self._root(path)
        try:
            is_wanted = compile_grep_include_glob(pattern)
            files = self._tools.list_files(root)
        except _FAILURES as error:
            return GlobResult(error=_explained(root, error))
        wanted = [file for file in files if is_wanted(file.removeprefix(root).lstrip("/"))]
        return GlobResult(matches=[FileInfo(path=file, is_dir=False) for file in wanted])

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [self._upload(path, data) for path, data in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [self._download(path) for path in paths]

    def _upload(self, path: str, data: bytes) -> FileUploadResponse:
        if not posixpath.isabs(path):
            return FileUploadResponse(path, "invalid_path")
        try:
            self._tools.write_bytes(path, data)
        except _FAILURES as error:
            return FileUploadResponse(path, _code(error) or str(error))
        return FileUploadResponse(path)

    def _download(self, path: str) -> FileDownloadResponse:
        if not posixpath.isabs(path):
            return FileDownloadResponse(path, error="invalid_path")
        try:
            return FileDownloadResponse(path, self._tools.read_bytes(path))
        except _FAILURES as error:
            return FileDownloadResponse(path, error=_code(error) or str(error))

    def _root(self, path: str | None) -> str:
        """Where a search starts. Its tools send `/` for everything, which is the workspace and not the machine."""
        workspace = str(self._tools.workspace)
        return workspace if path in (None, "/") else posixpath.normpath(posixpath.join(workspace, path or ""))


def _limit(timeout: int | None) -> int | None:
    """To deepagents, 0 is no limit."""
    return COMMAND_SECONDS if timeout is None else timeout or None


def _executed(done: Completed) -> ExecuteResponse:
    return ExecuteResponse(lines(text(done.stdout), text(done.stderr)), done.exit_code)


def _not_executed(error: Exception) -> ExecuteResponse:
    if not isinstance(error, (TimedOut, TooLarge)):
        return ExecuteResponse(str(error), _EXIT_NOT_RUN)
    output = lines(text(error.stdout), text(error.stderr), str(error))
    return ExecuteResponse(output, _EXIT_TIMED_OUT if isinstance(error, TimedOut) else 1, isinstance(error, TooLarge))


def _code(error: Exception) -> str | None:
    return next((code for kind, code in _ERROR_CODES.items() if isinstance(error, kind)), None)


def _explained(path: str, error: Exception) -> str:
    code = None if isinstance(error, Denied) else _code(error)
    return f"File '{path}': {code or error}"
