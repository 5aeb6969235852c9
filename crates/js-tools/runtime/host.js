// Serves toolcrib's requests, one at a time, as lines of JSON on descriptors 3 and 4. `src/node.rs` is the other end.

import { Socket } from "node:net";

import { toolContext } from "./context.js";
import { describeError } from "./errors.js";
import { exit, mayHaveLeftovers, runAs } from "./leftovers.js";
import { load, moduleOf } from "./modules.js";
import { afterTool, beforeTool, rulesOf } from "./plugins.js";
import { callTool } from "./tools.js";

/**
 * @typedef {{ kind: "ping" }
 *   | { kind: "bundle", file: string }
 *   | { kind: "load", owner: string, id: number, file: string, cwd: string, code: string, map: string }
 *   | { kind: "call", owner: string, id: number, index: number, args: unknown, call: import("./context.js").Call }
 *   | { kind: "beforeTool" | "afterTool", owner: string, id: number } & import("./plugins.js").HookRequest
 *   | { kind: "rules", owner: string, id: number }
 * } Request
 * @typedef {{ kind: "answer", answer: string, error: string | null }} Answer
 */

const output = new Socket({ fd: 4, readable: false });
const input = new Socket({ fd: 3, writable: false }).setEncoding("utf8");
// Tools may replace these.
const { stringify, parse } = JSON;

/** The questions that wait for an answer, oldest first. @type {((answer: Answer) => void)[]} */
const questions = [];
/** It exists once the running call has taken its signal. @type {AbortController | undefined} */
let cancellation;

/** @param {object} message */
function send(message) {
  // Half of a surrogate pair is not Unicode, and would cost the whole message.
  output.write(`${stringify(message, (_, value) => (typeof value === "string" ? value.toWellFormed() : value))}\n`);
}

/**
 * @param {() => boolean} isOpen Whether toolcrib still waits for the call
 * @returns {import("./context.js").Channel}
 */
function channelFor(isOpen) {
  /** @type {AbortController | undefined} */
  let controller;
  return {
    progress(text) {
      if (isOpen()) send({ progress: text });
    },
    async ask(question, options) {
      if (!isOpen()) throw new Error("context.ask works only until execute returns");
      send({ ask: { question, options } });
      /** @type {Answer} */
      const { answer, error } = await new Promise((resolve) => questions.push(resolve));
      if (error !== null) throw new Error(error);
      return answer;
    },
    signal() {
      controller ??= new AbortController();
      if (isOpen()) cancellation = controller;
      return controller.signal;
    },
  };
}

/**
 * @param {Request} request
 * @param {() => boolean} isOpen Whether toolcrib still waits for this request
 * @returns {Promise<unknown>}
 */
async function perform(request, isOpen) {
  if ("call" in request) process.chdir(request.call.cwd);
  switch (request.kind) {
    case "ping":
      return null;
    case "bundle":
      return (await import("./bundle.js")).bundle(request.file);
    case "load":
      return load(request);
    case "call":
      return callTool(moduleOf(request.id).tools[request.index], request.args, toolContext(request.call, channelFor(isOpen)));
    case "beforeTool":
      return beforeTool(moduleOf(request.id), request);
    case "afterTool":
      return afterTool(moduleOf(request.id), request);
    case "rules":
      return rulesOf(moduleOf(request.id));
  }
}

/** A tool that has taken its signal gets a moment to stop by itself. There is no point in waiting for another. */
function abort() {
  if (cancellation) cancellation.abort();
  else exit();
}

/** @param {Request} request */
async function respond(request) {
  const runsTool = "owner" in request;
  const owner = { name: runsTool ? request.owner : "", isOpen: true };
  const work = () => perform(request, () => owner.isOpen);
  /** @param {object} outcome */
  const finish = (outcome) => {
    if (runsTool && mayHaveLeftovers(owner)) send({ leftovers: owner.name });
    send(outcome);
  };
  try {
    const result = await (runsTool ? runAs(owner, work) : work());
    finish({ done: ["undefined", "function", "symbol"].includes(typeof result) ? null : result });
  } catch (error) {
    finish({ failed: describeError(error) });
  }
  owner.isOpen = false;
  cancellation = undefined;
}

/** @param {string} line */
function receive(line) {
  /** @type {Request | Answer | { kind: "abort" }} */
  const message = parse(line);
  if (message.kind === "answer") questions.shift()?.(message);
  else if (message.kind === "abort") abort();
  else void respond(message);
}

// From Node 24 on, `readline` also ends a line at U+2028, which a string in JSON may hold.
let unfinished = "";
input.on("data", (/** @type {string} */ piece) => {
  const lines = piece.split("\n");
  lines[0] = unfinished + lines[0];
  unfinished = lines.pop() ?? "";
  lines.forEach(receive);
});
input.on("close", () => exit());
