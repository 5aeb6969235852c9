// What the compiler has to accept. Nothing here runs.

import type { RuntimeCapabilities } from "@cline/sdk";
import { Agent, createTool, Toolset, type AgentPlugin } from "toolcrib";
import { toolExecutors } from "toolcrib/cline";
import { z } from "zod";

const typed = createTool({
  name: "typed",
  description: "Its input has the type of its schema.",
  inputSchema: z.object({ word: z.string(), times: z.number().optional() }),
  async execute(input) {
    // @ts-expect-error The schema has no such field.
    void input.other;
    return input.word.repeat(input.times ?? 1);
  },
});
const raw = createTool({
  name: "raw",
  description: "Its input is whatever the schema says.",
  inputSchema: { type: "object", properties: { word: { type: "string" } } },
  execute: async (input) => input.word,
});
const plugin: AgentPlugin = { name: "p", manifest: { capabilities: ["tools"] }, setup: (api) => api.registerTool(typed) };
export const guard: AgentPlugin = {
  name: "guard",
  hooks: {
    beforeTool({ toolCall }) {
      if (toolCall.toolName === "editor") return { skip: true, reason: "No edits." };
    },
    async afterTool({ result }) {
      console.log(result.output);
    },
  },
};
export const agent = new Agent({ modelId: "m", tools: [typed, raw], toolPolicies: { raw: { autoApprove: false } } });

declare const requestToolApproval: RuntimeCapabilities["requestToolApproval"];
await using tools = await Toolset.open({ extraTools: [raw], plugins: [plugin] });
export const capabilities: RuntimeCapabilities = { toolExecutors: toolExecutors(tools, { requestToolApproval }) };
