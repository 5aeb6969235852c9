import { ToolcribError } from "./errors.js";
import { Result, type Format } from "./result.js";
import { camelCased, requireKnown, secondsOf, Session } from "./session.js";
import type * as types from "./types.js";

/** Arguments, or the text that a model wrote for them. */
type Arguments = object | string;

const OPTIONS: (keyof types.ToolsetOptions)[] = [
  "workspace", "extraTools", "plugins", "toolPolicies", "approve", "ask", "builtins",
  "name", "copy", "mode", "sandbox", "config", "trust", "env", "onWarning",
];

const sessions = new WeakMap<Toolset, Session>();

/** For `Agent`. The package does not export it. */
export function sessionOf(toolset: Toolset): Session {
  return sessions.get(toolset) as Session;
}

/** A workspace's tools under one policy. Calls run concurrently. An idle toolset does not keep the program alive. */
export class Toolset {
  /** The folder that the tools work in, with symlinks resolved. */
  readonly workspace: string;
  /** The id under which the history and the log have these calls. */
  readonly conversation: string;
  /** The id of the binary's process. */
  readonly pid: number;
  readonly #session: Session;

  private constructor(session: Session) {
    this.#session = session;
    this.workspace = session.facts.workspace;
    this.conversation = session.facts.conversation;
    this.pid = session.connection.pid as number;
    sessions.set(this, session);
  }

  /** Starts the binary in a workspace, with the user's and the project's config. */
  static async open(options: types.ToolsetOptions = {}): Promise<Toolset> {
    requireKnown(options, OPTIONS);
    return new Toolset(await Session.open(options));
  }

  /** Ends the binary, and all that it started. */
  close(): Promise<void> {
    return this.#session.connection.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** The value of a request's `tools` field, in the shape of this API. */
  definitions<Definition = Record<string, unknown>>(format: Format): Promise<Definition[]> {
    return this.#session.request("definitions", { format });
  }

  /** Text for the system prompt, such as the list of skills. */
  instructions(): Promise<string> {
    return this.#session.request("instructions", {});
  }

  /** Calls a tool. A failure is a result. */
  async call(name: string, args: Arguments = {}, options?: types.CallOptions): Promise<Result> {
    return new Result(await this.#session.request("call", { name, arguments: args }, options));
  }

  /** Tells what policy would say to a call, without making it. */
  explain(name: string, args: Arguments = {}): Promise<types.Explanation> {
    return this.#session.request("explain", { name, arguments: args });
  }

  /** Runs a line in bash, or a program with its arguments, under the policy of `run_commands`. */
  async run(command: string | string[], options: types.RunOptions = {}): Promise<types.Completed> {
    const { cwd, env, input, timeoutMs, onStdout, onStderr } = options;
    const params = { command, cwd, env, input: input === undefined ? input : base64(input), timeout_seconds: secondsOf(timeoutMs) };
    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    const output = (): { stdout: Buffer; stderr: Buffer } => ({ stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr) });
    try {
      const end = await this.#session.request<{ exit_code: number; notes: string }>("run", params, options, (event) => {
        const piece = Buffer.from(event.data as string, "base64");
        const [pieces, listener] = event.stream === "stdout" ? [stdout, onStdout] : [stderr, onStderr];
        pieces.push(piece);
        listener?.(piece);
      });
      return { exitCode: end.exit_code, ...output(), notes: end.notes };
    } catch (error) {
      throw error instanceof ToolcribError ? Object.assign(error, output()) : error;
    }
  }

  /** A file's bytes, with stand-ins for secrets, under the policy of `read_files`. */
  async readBytes(path: string, options?: types.CallOptions): Promise<Buffer> {
    return Buffer.from(await this.#session.request<string>("read", { path }, options), "base64");
  }

  /** Replaces a file, or creates it with its folders, under the policy of `editor`. A string is written as UTF-8. */
  async writeBytes(path: string, data: Uint8Array | string, options?: types.CallOptions): Promise<void> {
    await this.#session.request("write", { path, data: base64(data) }, options);
  }

  /** The absolute path with its symlinks followed, as the tools see it. It need not exist. */
  resolve(path: string): Promise<string> {
    return this.#session.request("resolve", { path });
  }

  /** What is at a path, under the policy of `read_files`. */
  async stat(path: string, options?: types.CallOptions): Promise<types.Entry> {
    return camelCased(await this.#session.request("stat", { path }, options));
  }

  /** A folder's entries by name, under the policy of `read_files`. */
  async listDir(path = ".", options?: types.CallOptions): Promise<types.Entry[]> {
    return camelCased(await this.#session.request("list", { path }, options));
  }

  /** Creates a folder with its parents, as the command `mkdir -p`. */
  async makeDir(path: string, options?: types.CallOptions): Promise<void> {
    await this.#session.request("make_dir", { path }, options);
  }

  /** Removes a file or a symlink, or with `recursive` a folder too, as the command `rm`. */
  async remove(path: string, options: types.CallOptions & { recursive?: boolean } = {}): Promise<void> {
    await this.#session.request("remove", { path, recursive: options.recursive }, options);
  }

  /** The lines that hold exactly this text, in the files that `search_codebase` would search. Paths are absolute. */
  search(text: string, path = ".", options: types.CallOptions & { glob?: string; limit?: number } = {}): Promise<types.Found> {
    return this.#session.request("search", { text, path, glob: options.glob, limit: options.limit }, options);
  }

  /** The absolute paths of the files that `search_codebase` would search, in order. */
  listFiles(path = ".", options?: types.CallOptions): Promise<string[]> {
    return this.#session.request("files", { path }, options);
  }

  /** The workspace's steps, as `toolcrib history` lists them. */
  async history(): Promise<types.Step[]> {
    return camelCased(await this.#session.request("history", {}));
  }

  /** The net change of a step or of a selection, with stand-ins for secrets. The default is the last step. */
  diff(steps: number | types.Selection = {}): Promise<string> {
    return this.#session.request("diff", typeof steps === "number" ? { only: [steps] } : { ...steps });
  }

  /** Takes back a step and all later ones, or a selection. The default is the last step. */
  async rewind(steps: number | (types.Selection & types.RestoreOptions) = {}, options: types.RestoreOptions = {}): Promise<types.Restored> {
    const { dryRun, ...rest } = { ...(typeof steps === "number" ? { step: steps } : steps), ...options };
    return camelCased(await this.#session.request("rewind", { ...rest, dry_run: dryRun }));
  }

  /** Takes back the last edit, and gives the paths of its files. */
  undo(): Promise<string[]> {
    return this.#session.request("undo", {});
  }

  /** Reverses the last rewind or undo. */
  async redo({ force, dryRun }: types.RestoreOptions = {}): Promise<types.Restored> {
    return camelCased(await this.#session.request("redo", { force, dry_run: dryRun }));
  }

  /** What a conversation did, or all of them. */
  async review(subject: types.ReviewSubject = {}): Promise<types.Review> {
    return camelCased(await this.#session.request("review", subject));
  }

  /** The same as one self-contained page, with the diffs. */
  reviewHtml(subject: types.ReviewSubject = {}): Promise<string> {
    return this.#session.request("review", { ...subject, html: true });
  }

  /** The project's copies. These four methods are for a toolset that is not in one. */
  async copies(): Promise<types.Copy[]> {
    return camelCased(await this.#session.request("copies", {}));
  }

  /** Merges a copy's work into the project, as one step. */
  async applyCopy(name: string, { withCode, dryRun, ...rest }: types.ApplyOptions = {}): Promise<types.Applied> {
    return camelCased(await this.#session.request("apply_copy", { ...rest, name, with_code: withCode, dry_run: dryRun }));
  }

  /** Removes a copy that is not in use. */
  async discardCopy(name: string): Promise<void> {
    await this.#session.request("discard_copy", { name });
  }

  /** Brings back a copy that was discarded. */
  async restoreCopy(name: string): Promise<void> {
    await this.#session.request("restore_copy", { name });
  }
}

function base64(data: Uint8Array | string): string {
  return Buffer.from(data).toString("base64");
}
