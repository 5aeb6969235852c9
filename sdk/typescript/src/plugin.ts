// The program's plugins, as the Cline SDK writes them. The binary asks their hooks about every call, and acts on the answers.

import type { Params } from "./connection.js";
import type { AgentTool } from "./tool.js";

type Awaitable<T> = T | Promise<T>;

export interface BeforeToolContext {
  tool: Pick<AgentTool, "name" | "description" | "inputSchema">;
  toolCall: { type: "tool-call"; toolCallId: string; toolName: string; input: unknown };
  /** After repair. Each command of `run_commands` is one string. */
  input: unknown;
  snapshot: { conversationId: string };
}

export interface AfterToolContext extends BeforeToolContext {
  result: { output: unknown; isError?: boolean };
  startedAt: Date;
  endedAt: Date;
  durationMs: number;
}

export interface AfterToolResult {
  /** Refuses the call, or withholds its result. */
  stop?: boolean;
  reason?: string;
  result?: AfterToolContext["result"];
  /** Text for the model, after the result. */
  appendContext?: string;
}

export interface BeforeToolResult extends Omit<AfterToolResult, "result"> {
  skip?: boolean;
  input?: unknown;
  /** It can only tighten policy. */
  policy?: { enabled?: boolean; autoApprove?: boolean };
}

/** If one throws, the call is refused, or its result is withheld. */
export interface AgentHooks {
  beforeTool?(context: BeforeToolContext): Awaitable<BeforeToolResult | undefined | void>;
  afterTool?(context: AfterToolContext): Awaitable<AfterToolResult | undefined | void>;
}

export interface AgentPlugin {
  name: string;
  manifest?: { capabilities: string[] };
  disabled?: boolean;
  hooks?: AgentHooks;
  setup?(
    api: { registerTool(tool: AgentTool): void },
    context: { cwd: string; workspaceInfo: { rootPath: string } },
  ): Awaitable<{ tools?: AgentTool[]; hooks?: AgentHooks } | undefined | void>;
}

/** What plugins give, once they are set up. */
export interface Contributions {
  tools: AgentTool[];
  /** By the name that messages give them. */
  hooks: Map<string, AgentHooks>;
}

interface HookRequest {
  kind: keyof AgentHooks;
  call: { taskId: string; callId: string };
  tool: BeforeToolContext["tool"];
  input: Params;
  result: AfterToolContext["result"];
  durationMs: number;
}

/** These belong to Cline's own loop. */
const OTHER_HOOKS = ["beforeRun", "afterRun", "beforeModel", "afterModel", "onEvent"];

export async function setUp(plugins: AgentPlugin[], cwd: string, warn: (line: string) => void): Promise<Contributions> {
  const all: Contributions = { tools: [], hooks: new Map() };
  for (const plugin of plugins.filter(({ disabled }) => !disabled)) {
    const ignore = (what: string): void => warn(`warning: the plugin \`${plugin.name}\`: \`${what}\` has no meaning here, and is ignored`);
    const registerTool = (tool: AgentTool): void => {
      if (plugin.manifest && !plugin.manifest.capabilities.includes("tools")) {
        throw new TypeError(`The plugin \`${plugin.name}\` registers a tool, but its manifest does not list "tools".`);
      }
      all.tools.push(tool);
    };
    // Commands, rules, providers, and whatever later versions of Cline let a plugin register.
    const isOtherKind = (name: PropertyKey): name is string => typeof name === "string" && /^register(?!Tool$)/.test(name);
    const api = new Proxy({ registerTool }, { get: (known, name) => (isOtherKind(name) ? () => ignore(name) : Reflect.get(known, name)) });
    const returned = await plugin.setup?.(api, { cwd, workspaceInfo: { rootPath: cwd } });
    returned?.tools?.forEach(registerTool);

    for (const hooks of [plugin.hooks, returned?.hooks]) {
      if (!hooks) continue;
      for (const name of Object.keys(hooks)) {
        if (OTHER_HOOKS.includes(name)) ignore(name);
        // A mistyped guard must not pass for one that is asked.
        else if (name !== "beforeTool" && name !== "afterTool") throw new TypeError(`The plugin \`${plugin.name}\` has an unknown hook, \`${name}\`.`);
      }
      const name = all.hooks.has(plugin.name) ? `${plugin.name} #${all.hooks.size + 1}` : plugin.name;
      if (hooks.beforeTool ?? hooks.afterTool) all.hooks.set(name, hooks);
    }
  }
  return all;
}

/** Runs the hook that the binary asks for. What it has left alone is not sent back, since JavaScript rounds large integers. */
export async function runHook(hooks: AgentHooks, params: Params): Promise<Params> {
  const { kind, call, tool, input: given, result, durationMs } = params as unknown as HookRequest;
  const input = tool.name === "run_commands" ? withLines(given) : given;
  const toolCall = { type: "tool-call" as const, toolCallId: call.callId, toolName: tool.name, input };
  const context = { tool, toolCall, input, snapshot: { conversationId: call.taskId } };

  if (kind === "beforeTool") {
    const shown = JSON.stringify(input);
    const answer = (await hooks.beforeTool?.(context)) ?? {};
    if (answer.skip || answer.stop || answer.policy?.enabled === false) return { refusal: String(answer.reason ?? "") };
    return { input: ifChanged(answer.input ?? input, shown), asks: answer.policy?.autoApprove === false, notes: notesOf(answer) };
  }
  const shown = JSON.stringify({ output: result.output, isError: result.isError });
  const times = { startedAt: new Date(Date.now() - durationMs), endedAt: new Date(), durationMs };
  const answer = (await hooks.afterTool?.({ ...context, ...times, result })) ?? {};
  if (answer.stop) return { refusal: String(answer.reason ?? "") };
  const { output, isError = false } = answer.result ?? result;
  return { result: ifChanged({ output, isError }, shown), notes: notesOf(answer) };
}

function ifChanged(value: unknown, shown: string): unknown {
  return JSON.stringify(value) === shown ? undefined : value;
}

function notesOf({ appendContext }: AfterToolResult): string[] {
  return appendContext ? [appendContext] : [];
}

/** Cline's own guards take each command for a string, and miss any other form. */
function withLines(input: Params): Params {
  if (!Array.isArray(input.commands)) return input;
  const quoted = (word: unknown): string => (/^[\w./:@%+,-]+$/.test(String(word)) ? String(word) : `'${String(word).replaceAll("'", `'\\''`)}'`);
  const commands = (input.commands as (Params | null)[]).map((entry) => {
    // One with other keys is invalid, and has to stay so.
    if (typeof entry?.command !== "string" || Object.keys(entry).some((key) => key !== "command" && key !== "args")) return entry;
    return Array.isArray(entry.args) ? [entry.command, ...(entry.args as unknown[])].map(quoted).join(" ") : entry.command;
  });
  return { ...input, commands };
}
