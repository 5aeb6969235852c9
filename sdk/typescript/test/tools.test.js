// Calls, the program's own tools, approvals and the loop.

import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";

import { Agent, createTool, Result, Toolset } from "toolcrib";
import { z } from "zod";

import { eventually, examples, inWorld, readProject, runExample } from "./support.js";

const ASKS = { editor: { autoApprove: false } };
const NEW_FILE = { path: "a.txt", new_text: "one\n" };

const search = createTool({
  name: "search",
  description: "Search.",
  inputSchema: z.object({
    query: z.string().describe("What to find").refine((query) => query !== "*", "is too wide"),
    row_limit: z.number().default(10),
  }),
  execute: async (input) => input,
});
const simple = (name, execute, more) => createTool({ name, description: "", inputSchema: { type: "object" }, execute, ...more });

test("results have the shapes that the library gives them", () => {
  for (const { result, to } of JSON.parse(readProject("tests/fixtures/results.json"))) {
    for (const [format, expected] of Object.entries(to)) assert.deepEqual(new Result(result).to(format, "c1"), expected);
  }
});

inWorld("a zod tool is listed, repaired and validated", async ({ open }) => {
  const tools = await open({ extraTools: [search] });
  const { input_schema } = (await tools.definitions("anthropic")).find(({ name }) => name === "search");
  assert.deepEqual([input_schema.required, input_schema.properties.query.description], [["query"], "What to find"]);
  assert.deepEqual((await tools.call("search", { query: "a" })).structured, { query: "a", row_limit: 10 });
  assert.equal((await tools.call("search", '{"query": "a", "row_limit": "3"}')).structured.row_limit, 3);
  assert.equal((await tools.call("search", {})).error, "invalid_arguments");
  const refined = await tools.call("search", { query: "*" });
  assert.deepEqual([refined.error, refined.text], ["invalid_arguments", "query: is too wide"]);
});

inWorld("an exception, or a value that is no JSON, is a failed result", async ({ open }) => {
  const extraTools = [simple("throws", () => JSON.parse("{")), simple("big", () => 1n), simple("nothing", () => {})];
  const tools = await open({ extraTools });
  const results = await Promise.all(extraTools.map(({ name }) => tools.call(name)));
  assert.deepEqual(results.map(({ error }) => error), ["failed", "failed", null]);
  assert.match(results[1].text, /BigInt/);
});

inWorld("a tool has the context of its call, and is told of its timeout", async ({ open }) => {
  const storage = new AsyncLocalStorage();
  let seen;
  const hang = (_, { signal }) => once(signal, "abort").then(() => (seen = storage.getStore()));
  const tools = await open({ extraTools: [simple("hang", hang, { timeoutMs: 200 })] });
  assert.equal((await storage.run("mine", () => tools.call("hang"))).error, "timed_out");
  await eventually(() => seen === "mine");
});

inWorld("what a tool returns or throws is shown, whatever it is", async ({ open }) => {
  const cases = [
    [() => "a😀".slice(0, 2), "a\uFFFD"],
    [() => "a\u2028b", "a\u2028b"],
    [() => new Map([["a", new Set([1])]]), '{"a":[1]}'],
    [() => Promise.reject({ status: 503 }), "{ status: 503 }"],
  ];
  const tools = await open({ extraTools: cases.map(([execute], place) => simple(`t${place}`, execute)) });
  for (const [place, [, shown]] of cases.entries()) assert.equal((await tools.call(`t${place}`)).text, shown);
});

test("an unknown option is refused", async () => {
  await assert.rejects(Toolset.open({ policies: ASKS }), /no option `policies`.*toolPolicies/);
  assert.throws(() => new Agent({ modelId: "m", hooks: {} }), /no option `hooks`.*plugins/);
});

inWorld("a plugin registers tools, and what would be ignored is named or refused", async ({ open }) => {
  const plugin = { name: "p", manifest: { capabilities: ["tools"] }, setup: (api) => api.registerTool(search) };
  const warnings = [];
  const other = { name: "q", hooks: { afterRun() {} }, setup: (api) => api.registerCommand({}) };
  const tools = await open({ plugins: [plugin, other, { ...plugin, disabled: true }], onWarning: (line) => warnings.push(line) });
  assert.equal((await tools.call("search", { query: "a" })).isError, false);
  assert.match(warnings.join(), /registerCommand.*afterRun/);
  await assert.rejects(Toolset.open({ plugins: [{ ...plugin, hooks: { beforeTools() {} } }] }), /beforeTools/);
  await assert.rejects(Toolset.open({ plugins: [{ ...plugin, manifest: { capabilities: [] } }] }), /manifest/);
  await assert.rejects(Toolset.open({ toolPolicies: { editor: { autoAprove: false } }, onWarning() {} }), /autoAprove/);
});

inWorld("only a yes lets a call run", async ({ open }) => {
  const answers = ["no", undefined, { approved: false, reason: "Use b.txt." }, true];
  let request;
  const tools = await open({ toolPolicies: ASKS, approve: async (asked) => (request = asked) && answers.shift() });
  for (const said of [/denied/, /nobody to ask/, /Use b.txt/]) assert.match((await tools.call("editor", NEW_FILE)).text, said);
  await assert.rejects(tools.call("editor", NEW_FILE, { approve: () => Promise.reject(new RangeError()) }), RangeError);
  assert(!existsSync("a.txt"));
  await tools.call("editor", NEW_FILE, { approve: () => undefined });
  assert.equal(readFileSync("a.txt", "utf8"), "one\n");
  assert.deepEqual([request.tool, request.arguments, request.underWay], ["editor", NEW_FILE, false]);
});

inWorld("an agent has only its tools, under their policies", async ({ model }) => {
  const { url, requests } = await model(["search", { query: "a" }], ["write_data", {}], "Found.", "Yes.");
  const agent = new Agent({
    modelId: "m",
    baseUrl: url,
    tools: [simple("write_data", assert.fail), simple("delete_data", assert.fail)],
    plugins: [{ name: "p", setup: (api) => api.registerTool(search) }],
    toolPolicies: { search: { autoApprove: true }, write_data: { autoApprove: false }, delete_data: { enabled: false } },
  });
  const { status, outputText, iterations } = await agent.run("Find a.");
  assert.deepEqual([status, outputText, iterations], ["completed", "Found.", 3]);
  assert.deepEqual(requests[0].tools.map((tool) => tool.function.name), ["write_data", "search"]);
  await agent.run("Sure?");
  assert.match(JSON.stringify(requests.at(-1).messages), /Find a.*row_limit.*nobody to ask.*Found.*Sure/);
});

inWorld("the manual's examples run", async ({ model }) => {
  const { url, requests } = await model("Done.");
  Object.assign(process.env, { OPENAI_BASE_URL: url, OPENAI_API_KEY: "none" });
  for (const page of ["README.md", "docs/typescript.md"]) {
    writeFileSync("notes.txt", "Keep me.\n");
    await runExample(examples(page).join("\n"), (name) => import.meta.resolve(name));
    assert.equal(readFileSync("notes.txt", "utf8"), "Keep me.\n");
  }
  assert.equal(requests.length, 1);
});
