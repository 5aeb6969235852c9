"""Python's part of `cargo xtask bench sdk`. The current folder has `a.txt`, and a `tree` of source."""

import asyncio
import inspect
import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from deepagents.backends.protocol import ExecuteResponse
from deepagents.backends.sandbox import BaseSandbox

from toolcrib import Toolset
from toolcrib.deepagents import ToolcribBackend

READ = {"name": "read_files", "arguments": {"files": [{"path": "a.txt"}]}}


async def medians(runs, *works):
    """They take turns, so that the machine's load falls on all alike."""
    times = [[] for _ in works]
    for _, (work, taken) in itertools.product(range(runs), zip(works, times, strict=True)):
        start = time.perf_counter()
        result = work()
        assert await result if inspect.iscoroutine(result) else result
        taken.append((time.perf_counter() - start) * 1000)
    return [statistics.median(taken) for taken in times]


def bare_client():
    server = subprocess.Popen([os.environ["TOOLCRIB_BIN"], "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    ids = itertools.count()

    def request(method, params):
        message = {"jsonrpc": "2.0", "id": next(ids), "method": method, "params": params}
        os.write(server.stdin.fileno(), f"{json.dumps(message)}\n".encode())
        return json.loads(server.stdout.readline())["result"]

    client = {"name": "bare", "version": "1"}
    request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
    return request


class Local(BaseSandbox):
    """The least that `BaseSandbox` needs: unconfined, and with no history."""

    id = "local"
    upload_files = download_files = None

    def execute(self, command, *, timeout=None):
        # Its scripts run on this interpreter, and not through a version manager's shim.
        variables = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        done = subprocess.run(command, shell=True, capture_output=True, text=True, env=variables)
        return ExecuteResponse(done.stdout + done.stderr, done.returncode)


def grepping(backend):
    return lambda: backend.grep("ThreadPoolExecutor(", os.path.abspath("tree")).matches


def editing(backend, name):
    Path(name).write_text("value = 0\n" + "other = 1\n" * 499)
    path, numbers = os.path.abspath(name), itertools.pairwise(itertools.count())
    return lambda: backend.edit(path, *(f"value = {number}" for number in next(numbers))).error is None


async def compare(tools):
    bare, ours, theirs, awaited = bare_client(), ToolcribBackend(tools), Local(), tools.as_async()

    async def call_async():
        return (await awaited.call(**READ)).text

    def call_bare():
        return bare("tools/call", READ)["content"]

    def run_bare():
        return subprocess.run("true", shell=True, capture_output=True)

    return {
        "call": await medians(1001, lambda: tools.call(**READ).text, call_bare),
        "async_call": await medians(1001, call_async, call_bare),
        "run": await medians(101, lambda: tools.run("true"), run_bare),
        "grep": await medians(31, grepping(ours), grepping(theirs)),
        "edit": await medians(51, editing(ours, "ours.py"), editing(theirs, "theirs.py")),
    }


with Toolset() as tools:
    print(json.dumps(asyncio.run(compare(tools))))
