// The binary's process, and lines of JSON-RPC to it and from it.

import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import type { Socket } from "node:net";
import type { Readable } from "node:stream";
import { inspect } from "node:util";

import { ToolcribError, type ErrorCode } from "./errors.js";

const MAX_LINE_BYTES = 96 << 20;
const MS_TO_EXIT = 15_000;
const STDERR_LINES_KEPT = 20;

export type Params = Record<string, unknown>;

/** Answers a request of the binary's. `signal` fires if the binary withdraws it. */
export type Answer = (method: string, params: Params, signal: AbortSignal) => Promise<unknown>;

/** What belongs to one request while it waits. */
export interface Listeners {
  signal?: AbortSignal | undefined;
  onEvent?: (event: Params) => void;
  answer?: Answer;
}

interface Waiting extends Listeners {
  resolve(result: Params): void;
  reject(error: unknown): void;
}

interface Message {
  id?: number;
  method?: string;
  params?: Params & { request?: number; requestId?: number };
  result?: Params;
  error?: { message: string; data?: { kind?: ErrorCode } };
}

export class Connection {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #exited: Promise<void>;
  readonly #answerStray: Answer;
  readonly #waiting = new Map<number, Waiting>();
  readonly #answering = new Map<number, AbortController>();
  #lastId = 0;
  #whyClosed: string | undefined;

  /** `answerStray` gets the binary's requests that outlive ours, such as a job's question about a host. */
  constructor(program: string, args: string[], env: NodeJS.ProcessEnv, onWarning: (line: string) => void, answerStray: Answer) {
    // In a session of its own, so that Ctrl-C is the program's to handle.
    const child = (this.#child = spawn(program, args, { env, detached: true }));
    this.#answerStray = answerStray;
    let lastStderr: string[] = [];
    onLines(child.stderr, (line) => {
      lastStderr = [...lastStderr, line].slice(-STDERR_LINES_KEPT);
      onWarning(line);
    });
    onLines(child.stdout, (line) => this.#receive(line));
    // If the binary has gone, its exit tells everyone why.
    child.stdin.on("error", () => {});
    child.on("error", (error) => this.#end(`Cannot start ${program}: ${error.message}.`));
    this.#exited = new Promise((resolve) => {
      child.on("close", (status, signal) => {
        this.#end([`toolcrib ${signal ? `was killed by ${signal}` : `exited with status ${status}`}.`, ...lastStderr].join("\n"));
        resolve();
      });
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  async request(method: string, params: Params, listeners: Listeners = {}): Promise<Params> {
    const { signal } = listeners;
    signal?.throwIfAborted();
    if (this.#whyClosed) throw new ToolcribError("closed", this.#whyClosed);
    const id = ++this.#lastId;
    this.#send({ id, method, params });
    const abort = (): void => this.#cancel(id, signal?.reason);
    signal?.addEventListener("abort", abort);
    try {
      return await new Promise((resolve, reject) => {
        this.#waiting.set(id, { ...listeners, resolve, reject });
        this.#keepProgramAlive(true);
      });
    } finally {
      signal?.removeEventListener("abort", abort);
      if (this.#waiting.size === 0 && !this.#whyClosed) this.#keepProgramAlive(false);
    }
  }

  /** Fails what waits, and resolves once the binary and all that it started have ended. */
  async close(): Promise<void> {
    this.#end("The toolset is closed.");
    this.#keepProgramAlive(true);
    this.#child.kill("SIGTERM");
    this.#child.stdin.end();
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), MS_TO_EXIT);
    await this.#exited;
    clearTimeout(timer);
  }

  /** An idle toolset lets the program exit. The binary then sees its input end. */
  #keepProgramAlive(isNeeded: boolean): void {
    const { stdin, stdout, stderr } = this.#child;
    for (const handle of [this.#child, stdin as Socket, stdout as Socket, stderr as Socket]) {
      if (isNeeded) handle.ref();
      else handle.unref();
    }
  }

  #send(message: object): void {
    const line = Buffer.from(`${JSON.stringify({ jsonrpc: "2.0", ...message }, "method" in message ? undefined : asJson)}\n`);
    if (line.length > MAX_LINE_BYTES) throw new ToolcribError("too_large", `One message holds at most ${MAX_LINE_BYTES >> 20} MB.`);
    if (!this.#whyClosed) this.#child.stdin.write(line);
  }

  #take(id: number): Waiting | undefined {
    const waiting = this.#waiting.get(id);
    this.#waiting.delete(id);
    return waiting;
  }

  #cancel(id: number, reason: unknown): void {
    const waiting = this.#take(id);
    if (!waiting) return;
    this.#send({ method: "notifications/cancelled", params: { requestId: id } });
    waiting.reject(reason);
  }

  #receive(line: string): void {
    let message: Message;
    try {
      message = JSON.parse(line) as Message;
    } catch {
      // Half a line from a binary that was killed, or TOOLCRIB_BIN names some other program.
      this.#child.kill("SIGKILL");
      return;
    }
    const { id, method, params = {}, result = {}, error } = message;
    const request = params.request ?? 0;
    if (method === undefined) {
      const waiting = this.#take(id ?? 0);
      if (error) waiting?.reject(new ToolcribError(error.data?.kind ?? "failed", error.message));
      else waiting?.resolve(result);
    } else if (id !== undefined) {
      void this.#answer(id, method, params, request);
    } else if (method === "notifications/cancelled") {
      this.#answering.get(params.requestId ?? -1)?.abort();
    } else if (method === "toolcrib/event") {
      try {
        this.#waiting.get(request)?.onEvent?.(params);
      } catch (thrown) {
        this.#cancel(request, thrown);
      }
    }
  }

  async #answer(id: number, method: string, params: Params, request: number): Promise<void> {
    const withdrawal = new AbortController();
    this.#answering.set(id, withdrawal);
    const answer = this.#waiting.get(request)?.answer ?? this.#answerStray;
    try {
      this.#send({ id, result: { value: (await answer(method, params, withdrawal.signal)) ?? null } });
    } catch (thrown) {
      // What a tool or a hook throws is the call's result. What an approver throws is for the code that made the call.
      const isResult = method === "toolcrib/invoke" || method === "toolcrib/hook";
      if (!isResult && !withdrawal.signal.aborted) this.#cancel(request, thrown);
      const isInvalid = thrown instanceof ToolcribError && thrown.code === "invalid_arguments";
      const message = thrown instanceof Error ? thrown.message : typeof thrown === "string" ? thrown : inspect(thrown);
      this.#send({ id, error: { code: -32000, message, data: { kind: isInvalid ? "invalid_arguments" : "failed" } } });
    } finally {
      this.#answering.delete(id);
    }
  }

  #end(why: string): void {
    this.#whyClosed ??= why;
    for (const id of [...this.#waiting.keys()]) this.#take(id)?.reject(new ToolcribError("closed", this.#whyClosed));
    for (const withdrawal of this.#answering.values()) withdrawal.abort();
  }
}

/** For what a tool returns. Text that was cut with `slice` may end in half a character, which the binary would refuse. */
function asJson(_: string, value: unknown): unknown {
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  return typeof value === "string" ? value.toWellFormed() : value;
}

/** From Node 24 on, `readline` also ends a line at U+2028, which a string in JSON may hold. */
function onLines(stream: Readable, listener: (line: string) => void): void {
  let start = "";
  stream.setEncoding("utf8").on("data", (piece: string) => {
    const lines = piece.split("\n");
    lines[0] = start + lines[0];
    start = lines.pop() ?? "";
    for (const line of lines) listener(line);
  });
}
