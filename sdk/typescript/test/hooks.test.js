// The hooks of the program's plugins.

import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

import { Agent, createTool } from "toolcrib";

import { inWorld } from "./support.js";

const plugin = (hooks) => ({ name: "guard", manifest: { capabilities: ["hooks"] }, hooks });
const noRemoving = plugin({
  beforeTool: ({ input }) => (input.commands?.some((line) => line.startsWith("rm ")) ? { skip: true, reason: "Keep it." } : undefined),
});

inWorld("beforeTool sees each form of a call, after repair", async ({ open, model }) => {
  writeFileSync("a", "");
  const tools = await open({ plugins: [noRemoving] });
  for (const args of ['{"cmd": "rm a"}', { commands: [{ command: "rm", args: ["a"] }] }]) {
    const { error, text } = await tools.call("run_commands", args);
    assert.deepEqual([error, text], ["denied", "Denied: the plugin `guard` refuses this call: Keep it."]);
  }
  await assert.rejects(tools.run(["rm", "a"]), { code: "denied" });
  await assert.rejects(tools.remove("a"), { code: "denied" });
  const { url, requests } = await model(["run_commands", { commands: ["rm a"] }], "Done.");
  await new Agent({ modelId: "m", baseUrl: url, tools }).run("Go.");
  assert.match(JSON.stringify(requests[1].messages), /Keep it/);
  assert(existsSync("a"));
  assert.equal((await tools.run("true")).exitCode, 0);
});

inWorld("a guard sees what a later hook has made of the input", async ({ open }) => {
  writeFileSync("a", "");
  const tools = await open({ plugins: [noRemoving, plugin({ beforeTool: () => ({ input: { commands: ["rm a"] } }) })] });
  assert.equal((await tools.call("run_commands", { commands: ["true"] })).error, "denied");
  assert(existsSync("a"));
});

inWorld("beforeTool rewrites, asks and adds a note", async ({ open }) => {
  const answers = [false, true];
  const beforeTool = ({ input }) => ({ input: { ...input, path: "b" }, policy: { autoApprove: false }, appendContext: "It is b." });
  const tools = await open({ plugins: [plugin({ beforeTool })], approve: () => answers.shift() });
  assert.equal((await tools.call("editor", { path: "a", new_text: "1" })).error, "denied");
  assert.match((await tools.call("editor", { path: "a", new_text: "1" })).text, /It is b/);
  assert.deepEqual([existsSync("a"), readFileSync("b", "utf8")], [false, "1"]);
});

inWorld("a hook that throws refuses the call, or withholds its result", async ({ open }) => {
  writeFileSync("a", "private");
  for (const [name, error] of [["beforeTool", "denied"], ["afterTool", "failed"]]) {
    const tools = await open({ plugins: [plugin({ [name]: () => assert.fail("Broken.") })] });
    const result = await tools.call("read_files", { files: [{ path: "a" }] });
    assert.deepEqual([result.error, /Broken/.test(result.text), /private/.test(result.text)], [error, true, false]);
  }
});

inWorld("afterTool replaces what an agent's model reads", async ({ model }) => {
  const user = createTool({ name: "user", description: "", inputSchema: { type: "object" }, execute: () => ({ name: "Ada", pin: "p1234" }) });
  const hide = plugin({ afterTool: ({ result }) => ({ result: { output: { name: result.output.name } } }) });
  const { url, requests } = await model(["user", {}], "Done.");
  await new Agent({ modelId: "m", baseUrl: url, tools: [user], plugins: [hide] }).run("Go.");
  assert.equal(requests[1].messages.at(-1).content, '{"name":"Ada"}');
});
