// What a user would put together for confined and reversible work: the Cline SDK, with its commands in Anthropic's
// sandbox-runtime, and a snapshot in a shadow repository after each call that may write.
import { execFileSync } from "node:child_process";

import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { createDefaultExecutors } from "@cline/core";

import { serve } from "./serve.js";

const WRITING_TOOLS = ["editor", "apply_patch", "run_commands"];
const SHADOW = "../shadow";

function snapshot() {
  for (const words of [["add", "-A"], ["write-tree"]]) {
    execFileSync("git", ["--git-dir", SHADOW, "--work-tree", ".", ...words]);
  }
}

await SandboxManager.initialize({
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: ["~/.ssh"], allowWrite: ["."], denyWrite: [] },
});
execFileSync("git", ["init", "--quiet", "--bare", SHADOW]);
snapshot();

const executors = createDefaultExecutors();
/** @type {import("@cline/core").ShellExecutor} */
const bash = async (command, ...rest) => {
  try {
    return await executors.bash(await SandboxManager.wrapWithSandbox(command), ...rest);
  } finally {
    SandboxManager.cleanupAfterCommand();
  }
};
await serve({ ...executors, bash }, (tool) => WRITING_TOOLS.includes(tool) && snapshot());
await SandboxManager.reset();
process.exit();
