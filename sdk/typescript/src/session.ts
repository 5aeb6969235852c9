// A running binary: the handshake, and answering what it asks of the program.

import { AsyncLocalStorage } from "node:async_hooks";
import { resolve } from "node:path";

import { findBinary } from "./binary.js";
import { Connection, type Answer, type Params } from "./connection.js";
import { runHook, setUp, type AgentHooks, type Contributions } from "./plugin.js";
import { createTool, type AgentTool } from "./tool.js";
import type { Approve, ApprovalRequest, CallOptions, Question, ToolPolicy, ToolsetOptions } from "./types.js";

const PROTOCOL_VERSION = 1;

/** What the binary says of itself. */
interface Facts {
  workspace: string;
  conversation: string;
}

export class Session {
  readonly connection: Connection;
  facts!: Facts;
  readonly #options: ToolsetOptions;
  readonly #tools: AgentTool[];
  readonly #hooks: Map<string, AgentHooks>;

  private constructor(options: ToolsetOptions, { tools, hooks }: Contributions) {
    const { workspace = ".", copy, mode, sandbox, config = [], trust, env, onWarning = console.error } = options;
    const flags = Object.entries({ copy, mode, sandbox }).flatMap(([flag, value]) => (value === undefined ? [] : `--${flag}=${value}`));
    flags.push(...config.map((file) => `--config=${file}`), ...(trust ? ["--trust"] : []));
    const args = ["-C", resolve(workspace), ...flags, "serve", "--sdk"];
    this.#options = options;
    this.#tools = tools;
    this.#hooks = hooks;
    this.connection = new Connection(findBinary(), args, { ...process.env, ...env }, onWarning, this.#answering());
  }

  /** `plugins` is what they gave, for one who opens several sessions with them. */
  static async open(options: ToolsetOptions, plugins = pluginsOf(options)): Promise<Session> {
    const { tools: registered, hooks } = await plugins;
    // A tool that was written without `createTool` may still have a zod schema.
    const tools = [...(options.extraTools ?? []), ...registered].map((tool) => createTool(tool));
    const guards = [...hooks].map(([name, each]) => ({ name, before: Boolean(each.beforeTool), after: Boolean(each.afterTool) }));
    const policies = Object.entries(options.toolPolicies ?? {}).map(([name, policy]) => [name, policyOf(policy)]);
    const program = {
      version: PROTOCOL_VERSION,
      tools: tools.map(declarationOf),
      ...(guards.length > 0 && { hooks: guards }),
      policies: Object.fromEntries(policies) as Params,
      builtins: options.builtins ?? true,
      can_ask: Boolean(options.ask),
    };
    const session = new Session(options, { tools, hooks });
    try {
      const { capabilities } = await session.connection.request("initialize", {
        protocolVersion: "2025-11-25",
        clientInfo: { name: options.name ?? "toolcrib-typescript", version: String(PROTOCOL_VERSION) },
        capabilities: { experimental: { toolcrib: program } },
      });
      session.facts = camelCased((capabilities as { experimental: Params }).experimental.toolcrib);
      return session;
    } catch (error) {
      await session.connection.close();
      throw error;
    }
  }

  async request<T>(method: string, params: Params, options: CallOptions = {}, onEvent?: (event: Params) => void): Promise<T> {
    const { signal, approve } = options;
    // Tools and approvers see the async context of the code that made the call.
    const listeners = { signal, onEvent, answer: AsyncLocalStorage.bind(this.#answering(approve)) };
    const all = { ...params, can_approve: Boolean(approve ?? this.#options.approve) };
    return (await this.connection.request(`toolcrib/${method}`, all, listeners)).value as T;
  }

  #answering(approve?: Approve): Answer {
    return async (method, params, signal) => {
      if (method === "toolcrib/ask") return this.#options.ask?.(params.details as Question, signal);
      if (method === "toolcrib/hook") return runHook(this.#hooks.get(params.plugin as string) as AgentHooks, params);
      if (method === "toolcrib/invoke") {
        const { workspace: cwd, conversation: conversationId } = this.facts;
        const tool = this.#tools.find(({ name }) => name === params.name);
        return tool?.execute(params.arguments as never, { toolCallId: String(params.call), conversationId, cwd, signal });
      }
      const { under_way: underWay, ...details } = params.details as Params;
      const request = { ...details, underWay } as ApprovalRequest;
      const answer = (await approve?.(request, signal)) ?? (await this.#options.approve?.(request, signal));
      // Only `true` is a yes: "no" is truthy.
      return answer === undefined || typeof answer === "object" ? answer : { approved: answer === true };
    };
  }
}

/** JavaScript has no compiler to find a mistyped option, which could leave a tool unguarded. */
export function requireKnown<Options extends object>(options: Options, known: (keyof Options)[]): void {
  const unknown = Object.keys(options).find((name) => !known.includes(name as keyof Options));
  if (unknown) throw new TypeError(`There is no option \`${unknown}\`. The options are ${known.join(", ")}.`);
}

export function pluginsOf({ plugins = [], workspace = ".", onWarning = console.error }: ToolsetOptions): Promise<Contributions> {
  return setUp(plugins, resolve(workspace), onWarning);
}

export function secondsOf(milliseconds: number | undefined): number | undefined {
  return milliseconds === undefined ? undefined : milliseconds / 1000;
}

/** The protocol's keys are in snake case. This is for its own data, and never for a tool's. */
export function camelCased<T>(value: unknown): T {
  if (Array.isArray(value)) return value.map(camelCased) as T;
  if (typeof value !== "object" || value === null) return value as T;
  const camel = (key: string): string => key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
  // The history has a name that is not UTF-8 as a list of its bytes.
  const read = (key: string, field: unknown): unknown =>
    (key === "path" || key === "from") && Array.isArray(field) ? Buffer.from(field).toString() : camelCased(field);
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [camel(key), read(key, field)])) as T;
}

/** Other keys go along, for the binary to refuse: a mistyped one must not leave a tool unguarded. */
function policyOf({ autoApprove, timeoutMs, ...others }: ToolPolicy): Params {
  return { auto_approve: autoApprove, timeout_seconds: secondsOf(timeoutMs), ...others };
}

function declarationOf({ name, description, inputSchema, readOnly, lifecycle, timeoutMs }: AgentTool): Params {
  const traits = { read_only: readOnly, ends_run: lifecycle?.completesRun, timeout_seconds: secondsOf(timeoutMs) };
  return { name, description, schema: inputSchema, ...traits };
}
