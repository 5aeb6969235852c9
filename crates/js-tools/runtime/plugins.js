// Cline's plugins: setting one up, and asking its hooks and rules. `src/plugin.rs` is the other end.

import { execFileSync } from "node:child_process";
import { basename } from "node:path";

import { AGENT_ID, emitEvent, snapshotOf } from "./context.js";
import { Failure } from "./errors.js";
import { isTool } from "./tools.js";

/**
 * @typedef {{ beforeTool?: (context: object) => any, afterTool?: (context: object) => any }} Hooks
 * @typedef {{ content: string | (() => unknown), whenToolAvailable?: string }} Rule
 * @typedef {import("./modules.js").Module} Module
 *
 * @typedef {object} HookRequest
 * @property {import("./context.js").Call} call
 * @property {{ name: string, description: string, inputSchema: object }} tool
 * @property {Record<string, unknown>} input
 * @property {{ output: unknown, isError: boolean }} [result]
 * @property {number} [durationMs]
 */

const TOOL_HOOKS = ["beforeTool", "afterTool"];
/** These belong to Cline's own agent loop and user interface. */
const OTHER_HOOKS = ["beforeRun", "afterRun", "beforeModel", "afterModel", "onEvent"];

// Older plugins find `emitEvent` here.
Reflect.set(globalThis, "__clinePluginHost", { emitEvent });

/** Whether it can be nothing but a plugin. @param {any} value */
export function isPlugin(value) {
  return TOOL_HOOKS.some((name) => value?.hooks?.[name]) || Array.isArray(value?.manifest?.capabilities);
}

/** A plugin for the bare agent runtime has no manifest. A tool's helper may look the same. @param {any} value */
export function resemblesPlugin(value) {
  return typeof value?.setup === "function" && typeof value.name === "string";
}

/**
 * git is run only for a plugin that looks at these fields.
 * @param {string} cwd
 */
function workspaceInfo(cwd) {
  /** @param {string[]} args */
  const git = (...args) => {
    try {
      return execFileSync("git", args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "ignore"] }).trim() || undefined;
    } catch {
      // It need not be a repository.
      return undefined;
    }
  };
  return {
    rootPath: cwd,
    hint: basename(cwd),
    get latestGitBranchName() {
      return git("branch", "--show-current");
    },
    get latestGitCommitHash() {
      return git("rev-parse", "HEAD");
    },
    get associatedRemoteUrls() {
      const lines = git("config", "--get-regexp", String.raw`^remote\..*\.url$`)?.split("\n");
      return lines?.map((line) => line.replace(/^remote\.(.*?)\.url /, "$1: "));
    },
  };
}

/**
 * Adds what a plugin gives to `module`.
 * @param {any} plugin
 * @param {Module} module
 * @param {string} cwd
 */
export async function setUp(plugin, module, cwd) {
  if (plugin.disabled) return;
  /** @param {string} what */
  const ignore = (what) => void module.notes.add(`${what} has no meaning here, and is ignored`);
  const known = {
    /** @param {any} tool */
    registerTool(tool) {
      if (!isTool(tool)) throw new Failure("registerTool needs a name, a description and an execute function");
      module.tools.push(tool);
    },
    /** @param {Rule} rule */
    registerRule(rule) {
      if (!["string", "function"].includes(typeof rule?.content)) throw new Failure("registerRule needs `content`");
      module.rules.push(rule);
    },
  };
  // Commands, providers, and whatever later versions of Cline let a plugin register.
  const api = new Proxy(known, {
    get(target, name) {
      const isOtherKind = typeof name === "string" && name.startsWith("register") && !(name in target);
      return isOtherKind ? () => ignore(`\`${name}\``) : Reflect.get(target, name);
    },
  });
  const context = {
    cwd,
    workspaceInfo: workspaceInfo(cwd),
    client: { name: AGENT_ID },
    logger: { debug() {}, log: console.error, error: console.error },
    emitEvent,
    onDispose: () => ignore("`onDispose`"),
  };
  // A plugin for the bare agent runtime returns its parts.
  const returned = await plugin.setup?.(api, context);
  for (const tool of returned?.tools ?? []) known.registerTool(tool);

  for (const hooks of [plugin.hooks, returned?.hooks].filter(Boolean)) {
    for (const name of new Set([...Object.keys(hooks), ...OTHER_HOOKS])) {
      if (hooks[name] && !TOOL_HOOKS.includes(name)) ignore(`the hook \`${name}\``);
    }
    module.hooks.push(hooks);
  }
  for (const key of ["providerIds", "modelIds"]) {
    if (plugin.manifest?.[key]?.length) ignore(`\`manifest.${key}\``);
  }
  if (plugin.manifest?.capabilities?.includes("skills")) {
    module.notes.add("its skills are found only if their folder is in `folders` under [skills]");
  }
}

/**
 * A process that was started later has run the file anew, and must not let a call pass for lack of the hook.
 * @param {Module} module
 * @param {keyof Hooks} name
 */
function hooksWith(module, name) {
  const found = module.hooks.filter((hooks) => hooks[name]);
  if (found.length === 0) throw new Failure(`the file no longer has its ${name} hook`);
  return found;
}

/** @param {unknown} word */
function quoteForShell(word) {
  const text = String(word);
  return /^[\w./:@%+,-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/**
 * The arguments as plugins expect them. Cline's own guards take each command for a string, and miss any other form.
 * @param {HookRequest} request
 * @returns {unknown}
 */
function inputOf({ tool, input }) {
  if (tool.name !== "run_commands" || !Array.isArray(input.commands)) return input;
  const commands = input.commands.map((/** @type {any} */ entry) => {
    // One with other keys is invalid, and has to stay so.
    if (typeof entry?.command !== "string" || Object.keys(entry).some((key) => key !== "command" && key !== "args")) return entry;
    return Array.isArray(entry.args) ? [entry.command, ...entry.args].map(quoteForShell).join(" ") : entry.command;
  });
  return { ...input, commands };
}

/**
 * What both hooks are given.
 * @param {HookRequest} request
 * @param {unknown} input
 */
function hookContext({ call, tool }, input) {
  const toolCall = { type: "tool-call", toolCallId: call.callId, toolName: tool.name, input };
  return { snapshot: snapshotOf(call), tool, toolCall, input };
}

/**
 * @param {any} answer What a `beforeTool` hook returned.
 * @returns {boolean}
 */
function refuses(answer) {
  return Boolean(answer?.skip || answer?.stop || answer?.policy?.enabled === false);
}

/**
 * @param {Module} module
 * @param {HookRequest} request
 * @returns {Promise<object>}
 */
export async function beforeTool(module, request) {
  let input = inputOf(request);
  const original = JSON.stringify(input);
  let asks = false;
  const notes = [];
  const all = hooksWith(module, "beforeTool");
  let lastRewriter = 0;
  for (const [place, hooks] of all.entries()) {
    const shown = JSON.stringify(input);
    const answer = await hooks.beforeTool?.(hookContext(request, input));
    if (refuses(answer)) return { refusal: String(answer.reason ?? "") };
    input = answer?.input ?? input;
    if (JSON.stringify(input) !== shown) lastRewriter = place;
    // `autoApprove: true` is not passed on: a plugin only ever tightens policy.
    asks ||= answer?.policy?.autoApprove === false;
    if (answer?.appendContext) notes.push(String(answer.appendContext));
  }
  // A guard sees what will really run, and cannot rewrite it again.
  for (const hooks of all.slice(0, lastRewriter)) {
    const answer = await hooks.beforeTool?.(hookContext(request, structuredClone(input)));
    if (refuses(answer)) return { refusal: String(answer.reason ?? "") };
    asks ||= answer?.policy?.autoApprove === false;
  }
  // Arguments that were left alone are not sent back, since JavaScript rounds large integers.
  return { input: JSON.stringify(input) === original ? undefined : input, asks, notes };
}

/**
 * @param {Module} module
 * @param {HookRequest} request
 * @returns {Promise<object>}
 */
export async function afterTool(module, request) {
  const original = JSON.stringify(request.result);
  const { durationMs = 0 } = request;
  const times = { startedAt: new Date(Date.now() - durationMs), endedAt: new Date(), durationMs };
  let { result } = request;
  const notes = [];
  for (const hooks of hooksWith(module, "afterTool")) {
    const answer = await hooks.afterTool?.({ ...hookContext(request, inputOf(request)), ...times, result });
    if (answer?.stop) return { refusal: String(answer.reason ?? "") };
    result = answer?.result ?? result;
    if (answer?.appendContext) notes.push(String(answer.appendContext));
  }
  if (result?.output === undefined) throw new Failure("afterTool gave a `result` without `output`");
  const final = { output: result.output, isError: Boolean(result.isError) };
  return { result: JSON.stringify(final) === original ? undefined : final, notes };
}

/**
 * @param {Module} module
 * @returns {Promise<object[]>}
 */
export function rulesOf(module) {
  return Promise.all(
    module.rules.map(async (rule) => {
      const text = typeof rule.content === "function" ? await rule.content() : rule.content;
      return { text: String(text ?? "").trim(), needs_tool: rule.whenToolAvailable };
    }),
  );
}
