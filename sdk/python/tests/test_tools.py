"""Calls, the program's own tools, and approvals."""

import asyncio
import contextvars
import json
import subprocess
import threading
from typing import Annotated

from support import PROJECT, World

from toolcrib import Approval, AsyncToolset, Closed, Result, Toolset, tool
from toolcrib._binary import find_binary

ASKS = {"editor": {"auto_approve": False}}
NEW_FILE = {"path": "a.txt", "new_text": "one\n"}


@tool
def search_database(query: Annotated[str, "What to find"], limit: int = 10) -> list[dict]:
    """Search the application database."""
    return [{"query": query, "limit": limit}]


class Calls(World):
    def test_a_built_in_tool_answers_and_a_failure_is_a_result(self):
        (self.root / "a.py").write_text("x = 1\n")
        tools = self.open()
        self.assertIn("x = 1", tools.call("read_files", '{"files": [{"path": "a.py"}]}').text)
        self.assertEqual(tools.call("read_files", {"files": [{"path": "b.py"}]}).error, "failed")
        self.assertEqual(tools.call("no_such_tool").error, "unknown_tool")

    def test_only_tools_for_a_model_are_listed(self):
        names = [each["name"] for each in self.open(tools=[search_database]).definitions("anthropic")]
        self.assertLessEqual({"read_files", "run_commands", "search_database"}, set(names))
        self.assertFalse({"ask_question", "submit_and_exit", "run", "read", "write"} & set(names))
        with self.assertRaisesRegex(ValueError, "no format"):
            self.open().definitions("morse")

    def test_results_have_the_shapes_that_the_library_gives_them(self):
        for case in json.loads((PROJECT / "tests/fixtures/results.json").read_text()):
            for format, expected in case["to"].items():
                self.assertEqual(Result(**case["result"]).to(format, "c1"), expected)

    def test_an_image_that_an_api_refuses_becomes_text(self):
        result = Result("t", [{"type": "image", "data": "AQID", "mimeType": "image/gif"}], None, None)
        for format in ("openai", "gemini"):
            self.assertIn("left out", json.dumps(result.to(format)))
            self.assertNotIn("AQID", json.dumps(result.to(format)))

    def test_bad_settings_are_named_at_the_start(self):
        with self.assertRaisesRegex(Closed, "autoApprove"):
            Toolset(policies={"editor": {"autoApprove": False}})
        with self.assertRaisesRegex(Closed, "taken"):
            Toolset(tools=[search_database, search_database])
        with self.assertRaisesRegex(Closed, "nowhere"):
            Toolset("nowhere")
        with self.assertRaisesRegex(Closed, "missing.toml"):
            Toolset(config="missing.toml")


class OwnTools(World):
    def test_a_call_is_repaired_validated_and_logged(self):
        tools = self.open(tools=[search_database])
        repaired = tools.call("search_database", {"query": "a", "limit": "3"})
        self.assertEqual(repaired.structured, [{"query": "a", "limit": 3}])
        self.assertEqual(tools.call("search_database", {"limit": 1}).error, "invalid_arguments")
        self.assertIn("search_database", subprocess.check_output([find_binary(), "log"], text=True))

    def test_policy_and_hooks_apply(self):
        self.configure('[[hooks]]\non = "before"\ntools = ["search_*"]\ncommand = "echo not today >&2; exit 2"')
        self.assertIn("not today", self.open(tools=[search_database]).call("search_database", {"query": "a"}).text)
        hidden = self.open(tools=[search_database], policies={"search_database": {"enabled": False}})
        self.assertNotIn("search_database", json.dumps(hidden.definitions("openai")))

    def test_the_schema_comes_from_the_annotations(self):
        self.assertEqual(
            search_database.parameters.schema["properties"],
            {"query": {"type": "string", "description": "What to find"}, "limit": {"type": "integer", "default": 10}},
        )
        self.assertEqual(search_database("a", 1), [{"query": "a", "limit": 1}])

    def test_what_has_no_schema_is_refused_and_a_raw_schema_is_taken(self):
        def unusual(socket: threading.Thread): ...

        self.assertRaisesRegex(TypeError, "Thread", tool, unusual)
        schema = {"type": "object", "properties": {"a-b": {"type": "integer"}}}
        echo = tool(name="echo", description="Echo.", schema=schema)(lambda **arguments: arguments)
        self.assertEqual(self.open(tools=[echo]).call("echo", {"a-b": "2"}).structured, {"a-b": 2})

    def test_an_exception_or_a_value_that_is_no_json_is_a_failed_result(self):
        def broken(how: str):
            return {"raise": lambda: 1 / 0, "nan": lambda: float("nan"), "object": object, "exit": exit}[how]()

        tools = self.open(tools=[broken])
        for how, said in [("raise", "ZeroDivision"), ("nan", "ValueError"), ("object", "JSON"), ("exit", "SystemExit")]:
            result = tools.call("broken", {"how": how})
            self.assertEqual(result.error, "failed")
            self.assertIn(said, result.text)

    async def test_the_exceptions_that_asyncio_treats_apart_are_failed_results_too(self):
        async def cancelled():
            raise asyncio.CancelledError

        def exhausted():
            return next(iter([]))

        tools = self.open(tools=[cancelled, exhausted])
        for name in ("cancelled", "exhausted"):
            self.assertEqual([tools.call(name).error, (await tools.as_async().call(name)).error], ["failed"] * 2)

    def test_a_tool_that_hangs_times_out(self):
        release = threading.Event()
        self.addCleanup(release.set)
        hang = tool(name="hang", timeout=0.2)(lambda: release.wait())
        self.assertEqual(self.open(tools=[hang]).call("hang").error, "timed_out")

    def test_a_tool_may_use_the_toolset_and_be_async(self):
        async def outer():
            return (await tools.as_async().run("echo inner")).stdout.decode()

        tools = self.open(tools=[outer])
        self.assertEqual(tools.call("outer").text, "inner\n")

    async def test_an_async_tool_runs_in_the_context_of_its_call_and_is_cancelled_with_it(self):
        who = contextvars.ContextVar("who")
        loop, both, cancelled = asyncio.get_running_loop(), asyncio.Semaphore(0), asyncio.Event()

        async def meet():
            self.assertIs(asyncio.get_running_loop(), loop)
            if who.get() == "first":
                await both.acquire()
            both.release()
            return who.get()

        @tool(timeout=0.2)
        async def hang():
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.set()

        async def call_as(name):
            who.set(name)
            return (await tools.call("meet")).text

        async with AsyncToolset(tools=[meet, hang]) as tools:
            self.assertEqual(await asyncio.gather(call_as("first"), call_as("second")), ["first", "second"])
            self.assertEqual((await tools.call("hang")).error, "timed_out")
            await asyncio.wait_for(cancelled.wait(), 60)


class Approvals(World):
    def test_with_nobody_to_ask_the_call_is_denied(self):
        tools = self.open(policies=ASKS)
        self.assertEqual(tools.explain("editor", NEW_FILE).verdict, "ask")
        self.assertIn("nobody to ask", tools.call("editor", NEW_FILE).text)

    def test_only_a_yes_lets_the_call_run(self):
        requests, answers = [], ["no", None, Approval(False, "Use b.txt."), True]
        tools = self.open(policies=ASKS, approve=lambda request: requests.append(request) or answers.pop(0))
        results = [tools.call("editor", NEW_FILE) for _ in range(4)]
        self.assertEqual([result.error for result in results], ["denied", "denied", "denied", None])
        self.assertIn("nobody to ask", results[1].text)
        self.assertIn("Use b.txt.", results[2].text)
        self.assertEqual((requests[0].tool, requests[0].arguments, requests[0].under_way), ("editor", NEW_FILE, False))
        self.assertIn("write(a.txt)", requests[0].effects)
        self.assertIn("+one", requests[0].preview)

    def test_a_question_that_comes_up_on_the_way_says_so(self):
        self.configure('permissions.ask = ["net(127.0.0.1)", "net(localhost)"]')
        requests = []
        tools = self.open(approve=lambda request: requests.append(request) or not request.under_way)
        tools.call("fetch_web_content", {"requests": [{"url": self.model().url}]})
        asked = [(request.effects, request.under_way) for request in requests]
        self.assertEqual(asked, [(["net(127.0.0.1)"], False), (["net(localhost)"], True)])

    def test_always_is_remembered(self):
        answers = [Approval(True, always=True)]
        tools = self.open(policies=ASKS, approve=lambda _: answers.pop())
        tools.write_bytes("a", b"1")
        tools.write_bytes("a", b"2")
        self.assertEqual(tools.read_bytes("a"), b"2")

    async def test_what_an_approver_raises_is_raised_by_the_call(self):
        tools = self.open(policies=ASKS, approve=lambda _: True)
        raising = tools.with_approve(lambda _: 1 / 0)
        self.assertRaises(ZeroDivisionError, raising.call, "editor", NEW_FILE)
        with self.assertRaises(ZeroDivisionError):
            await raising.as_async().call("editor", NEW_FILE)
        self.assertFalse((self.root / "a.txt").exists())
        self.assertFalse(tools.with_approve(lambda _: None).call("editor", NEW_FILE).is_error)

    def test_a_question_reaches_the_user(self):
        tools = self.open(ask=lambda question: question.options[1])
        self.assertIn("blue", tools.call("ask_question", {"question": "Which?", "options": ["red", "blue"]}).text)
