// The binary's own loop around a model, with the names of the Cline SDK's `Agent`.

import type { Contributions } from "./plugin.js";
import { camelCased, pluginsOf, requireKnown, Session } from "./session.js";
import type { AgentTool } from "./tool.js";
import { sessionOf, Toolset } from "./toolset.js";
import type { CallOptions, ToolsetOptions } from "./types.js";

export interface AgentOptions extends Pick<ToolsetOptions, "plugins" | "toolPolicies" | "approve"> {
  /** The model's name, which most often tells the provider. */
  modelId: string;
  providerId?: "anthropic" | "openai" | "openai-responses" | "gemini" | "ollama";
  baseUrl?: string;
  /** The default is the provider's usual variable. */
  apiKey?: string;
  systemPrompt?: string;
  maxIterations?: number;
  /** Only these tools, or a toolset, which has its own plugins and policies. */
  tools?: AgentTool[] | Toolset;
  onEvent?: (event: AgentEvent) => void;
}

const OPTIONS: (keyof AgentOptions)[] = [
  "modelId", "providerId", "baseUrl", "apiKey", "systemPrompt", "maxIterations",
  "tools", "plugins", "toolPolicies", "approve", "onEvent",
];

/** One of the events that `toolcrib run --json` prints. */
export interface AgentEvent {
  type: "text" | "usage" | "call" | "approval" | "result" | "retry" | "end";
  [field: string]: unknown;
}

export interface AgentRunResult {
  status: "completed" | "failed";
  stop: "done" | "turn_limit" | "repeating" | "cut_off" | "model_failed" | "cancelled";
  /** The text of the tool that ended the run, or else the model's last text. */
  outputText: string;
  /** What the tool that ended the run returned. */
  structured: unknown;
  /** Why it stopped short, if it did. Another run can take the conversation up. */
  error?: Error;
  iterations: number;
  usage: Record<string, number>;
}

interface End extends Pick<AgentRunResult, "stop" | "structured"> {
  answer: string;
  error: string | null;
  turns: number;
  usage: unknown;
  messages: unknown[];
}

/** A conversation between a model and tools. Each run goes on from the one before. */
export class Agent {
  /** The conversation so far, as JSON that can be stored and set again. */
  messages: unknown[] = [];
  readonly #options: AgentOptions;
  #plugins: Promise<Contributions> | undefined;

  constructor(options: AgentOptions) {
    requireKnown(options, OPTIONS);
    if (options.tools instanceof Toolset && (options.toolPolicies ?? options.plugins)) {
      throw new TypeError("Give the plugins and the policies to the toolset.");
    }
    this.#options = options;
  }

  /** Runs until the model stops, or a tool that ends the run succeeds. */
  async run(task: string, options: CallOptions = {}): Promise<AgentRunResult> {
    const { tools, plugins, toolPolicies } = this.#options;
    if (tools instanceof Toolset) return this.#run(sessionOf(tools), task, options);
    // A start takes milliseconds, and this way there is nothing to close.
    this.#plugins ??= pluginsOf({ plugins });
    const session = await Session.open({ extraTools: tools, toolPolicies, builtins: false }, this.#plugins);
    try {
      return await this.#run(session, task, options);
    } finally {
      await session.connection.close();
    }
  }

  async #run(session: Session, task: string, options: CallOptions): Promise<AgentRunResult> {
    const { modelId, providerId, baseUrl, apiKey, systemPrompt, maxIterations, approve, onEvent } = this.#options;
    const model = { model: modelId, provider: providerId, base_url: baseUrl, api_key: apiKey };
    const params = { ...model, system_prompt: systemPrompt, max_turns: maxIterations, task, messages: this.messages };
    const end = await session.request<End>("agent", params, { approve, ...options }, ({ event }) => onEvent?.(event as AgentEvent));
    this.messages = end.messages;
    return {
      status: end.stop === "done" ? "completed" : "failed",
      stop: end.stop,
      outputText: end.answer,
      structured: end.structured,
      ...(end.error !== null && { error: new Error(end.error) }),
      iterations: end.turns,
      usage: camelCased(end.usage),
    };
  }
}
