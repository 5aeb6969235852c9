// Plain data that goes to the binary, or comes from it.

import type { AgentPlugin } from "./plugin.js";
import type { AgentTool } from "./tool.js";

/** Whether a tool is offered, whether it asks, and how long it may take. */
export interface ToolPolicy {
  enabled?: boolean;
  autoApprove?: boolean;
  timeoutMs?: number;
}

/** A call that waits for approval. All of it may come from a model. */
export interface ApprovalRequest {
  tool: string;
  arguments: Record<string, unknown>;
  /** What it would do, in the notation of rules, such as `write(a.ts)`. */
  effects: string[];
  /** Why policy asks. */
  reason: string;
  /** The diff or the command, or else the arguments. */
  preview: string;
  /** The call is already running, and this came up on the way, such as a host that a command wants. */
  underWay: boolean;
}

/** An answer that says more than `true` or `false`. */
export interface Approval {
  approved: boolean;
  /** Why not. The model reads it. */
  reason?: string;
  /** Do not ask again about the same effects of this tool. */
  always?: boolean;
}

/** A tool's question to the user. */
export interface Question {
  text: string;
  options: string[];
}

type Answer = boolean | Approval | undefined;

/** `signal` fires if the answer is no longer wanted. What it throws cancels the call, which then throws the same. */
export type Approve = (request: ApprovalRequest, signal: AbortSignal) => Answer | Promise<Answer>;
export type Ask = (question: Question, signal: AbortSignal) => string | Promise<string>;

export interface ToolsetOptions {
  /** The default is the current folder. */
  workspace?: string;
  /** The program's own tools. */
  extraTools?: AgentTool[];
  plugins?: AgentPlugin[];
  /** By name or glob, over those of the config. */
  toolPolicies?: Record<string, ToolPolicy>;
  /** Decides when policy asks. Without it, such a call is denied. */
  approve?: Approve;
  /** Answers a tool's questions. Without it, `ask_question` is not offered. */
  ask?: Ask;
  /** If false, there are only the program's tools, and no config is read. */
  builtins?: boolean;
  /** Who acted, in the history and the log. */
  name?: string;
  /** Work in the private copy of this name, which is made on first use. */
  copy?: string;
  /** As `--mode`. So are `sandbox`, `config` and `trust` as their flags. */
  mode?: string;
  sandbox?: "off" | "workspace" | "read-only" | "strict";
  config?: string[];
  trust?: boolean;
  /** Variables for the binary, over those of this process. */
  env?: Record<string, string>;
  /** Gets the binary's warnings, line by line. The default prints them to stderr. */
  onWarning?: (line: string) => void;
}

export interface CallOptions {
  /** Stops the call, which then throws the signal's reason. */
  signal?: AbortSignal;
  /** It is asked first. If it answers `undefined`, the toolset's own decides. */
  approve?: Approve;
}

export interface RunOptions extends CallOptions {
  cwd?: string;
  /** Rules do not judge these, so never let a model choose their names. */
  env?: Record<string, string>;
  input?: Uint8Array | string;
  timeoutMs?: number;
  /** Gets the output as it comes. */
  onStdout?: (piece: Buffer) => void;
  onStderr?: (piece: Buffer) => void;
}

/** A command that has exited. */
export interface Completed {
  /** 128 plus the number of the signal, if one ended it. */
  exitCode: number;
  stdout: Buffer;
  stderr: Buffer;
  /** What a model should be told beside the output: the files that changed, and what hooks said. */
  notes: string;
}

/** What policy would say to a call. */
export interface Explanation {
  verdict: "allow" | "ask" | "deny";
  reason: string;
  effects: string[];
}

/** A file or a folder. `kind` and `size` are those of a symlink's target. */
export interface Entry {
  name: string;
  kind: "file" | "directory" | "other";
  size: number;
  isSymlink: boolean;
}

/** The matches of a search, by path and line. */
export interface Found {
  matches: { path: string; line: number; text: string }[];
  truncated: boolean;
}

/** What happened to one path. */
export interface FileChange {
  path: string;
  change: string;
  /** Where it was, if it has been renamed. */
  from?: string;
  folder: boolean;
  ignored: boolean;
  saved: boolean;
  lost: boolean;
}

/** What happened to a branch, a tag or another part of git's state. */
export interface GitChange {
  repository: string;
  name: string;
  change: string;
  before: string | null;
  after: string | null;
}

/** A call that changed files, as `toolcrib history --json` gives it. */
export interface Step {
  step: number;
  time: string;
  author: string | null;
  conversation: string | null;
  tool: string | null;
  command: string | null;
  files: FileChange[];
  git: GitChange[];
  commits: { id: string; subject: string }[];
  takenBack: boolean;
}

/** Steps, chosen by one of the first three, and perhaps only some paths of them. */
export interface Selection {
  /** This one and all later ones. */
  step?: number;
  only?: number[];
  conversation?: string;
  paths?: string[];
}

export interface RestoreOptions {
  force?: boolean;
  dryRun?: boolean;
}

/** What a rewind or a redo did. */
export interface Restored {
  steps: number[];
  files: FileChange[];
  git: GitChange[];
  /** What should have come back, and could not. The rest has. */
  lost: string[];
  notes: string[];
}

/** Whose work to review. The default is the latest conversation that changed anything. */
export type ReviewSubject = { conversation?: string } | { all: boolean };

/** A command that was run. */
export interface Command {
  line: string;
  exitCode: number | null;
}

/** What was done, as `toolcrib review --json` gives it. */
export interface Review {
  /** What the command prints without that flag. */
  text: string;
  conversation: string | null;
  authors: string[];
  tasks: string[];
  started: string | null;
  ended: string | null;
  calls: number;
  files: (FileChange & { added: number; removed: number; binary: boolean })[];
  git: GitChange[];
  commits: Step["commits"];
  /** The last run of each test or build. */
  checks: (Command & { runs: number; stale: boolean; exitCodeHidden: boolean })[];
  commands: Command[];
  /** What deserves a look. */
  findings: { kind: string; subject: string; detail: string | null; count: number }[];
  steps: Step[];
}

/** A private copy of the project, as `toolcrib copy list --json` gives it. */
export interface Copy {
  name: string;
  made: string;
  inUse: boolean;
  /** Those that have not been applied. */
  changes: Pick<FileChange, "path" | "change" | "ignored">[];
  commits: boolean;
}

export interface ApplyOptions {
  paths?: string[];
  /** Without it, a change to a file that runs code is denied. */
  withCode?: boolean;
  dryRun?: boolean;
}

/** What applying a copy did to the project. */
export interface Applied {
  step: number | null;
  files: FileChange[];
  branches: string[];
  notes: string[];
}
