// The Cline SDK's default tools behind the least of MCP, so that both sides are driven the same way.
import { createInterface } from "node:readline";

import { createDefaultTools } from "@cline/core";

/**
 * @param {import("@cline/core").ToolExecutors} executors
 * @param {(tool: string) => void} afterCall
 */
export async function serve(executors, afterCall = () => {}) {
  const make = (choice) => createDefaultTools({ executors, cwd: process.cwd(), ...choice });
  // Cline offers one of its two editing tools at a time.
  const patching = { enableEditor: false, enableApplyPatch: true, applyPatchTimeoutMs: 100_000 };
  const tools = new Map([...make({ enableEditor: true }), ...make(patching)].map((tool) => [tool.name, tool]));

  const methods = {
    initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "cline" } }),
    "tools/list": () => ({
      tools: [...tools.values()].map(({ name, description, inputSchema }) => ({ name, description, inputSchema })),
    }),
    "tools/call": async (call) => {
      const items = [await tools.get(call.name).execute(call.arguments, { agentId: "bench", iteration: 1 })].flat();
      afterCall(call.name);
      const text = items.map((item) => item.error ?? item.result).join("\n");
      return { content: [{ type: "text", text }], isError: items.some((item) => !item.success) };
    },
  };

  for await (const line of createInterface({ input: process.stdin })) {
    const { id, method, params } = JSON.parse(line);
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: await methods[method](params) }));
  }
}
