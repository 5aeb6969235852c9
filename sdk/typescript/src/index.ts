/**
 * The tool layer for AI agents: each command is judged, confined, visible and reversible.
 *
 * A {@link Toolset} starts the `toolcrib` binary and talks to it. Policy, the sandbox and the history are all in the binary.
 * @module
 */

export { Agent, type AgentEvent, type AgentOptions, type AgentRunResult } from "./agent.js";
export { ToolcribError, type ErrorCode } from "./errors.js";
export type { AfterToolContext, AfterToolResult, AgentHooks, AgentPlugin, BeforeToolContext, BeforeToolResult } from "./plugin.js";
export { Result, type Content, type Format } from "./result.js";
export { createTool, type AgentTool, type AgentToolContext } from "./tool.js";
export { Toolset } from "./toolset.js";
export type * from "./types.js";
