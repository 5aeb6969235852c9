// The program's own tools, as the Cline SDK writes them.

import { ToolcribError } from "./errors.js";

export interface AgentToolContext {
  toolCallId: string;
  conversationId: string;
  /** The workspace. */
  cwd: string;
  /** It fires on a timeout or a cancellation. */
  signal: AbortSignal;
}

export interface AgentTool<Input = never, Output = unknown> {
  name: string;
  description: string;
  /** JSON Schema. */
  inputSchema: Record<string, unknown>;
  /** A string is shown as it is, and anything else as JSON. What it throws is a failed result. */
  execute(input: Input, context: AgentToolContext): Output | Promise<Output>;
  /** It changes nothing, so an agent may run it beside other calls. */
  readOnly?: boolean;
  /** The default is 120 s. */
  timeoutMs?: number;
  lifecycle?: { completesRun?: boolean };
}

/** What zod 4.2 and later, and other libraries that follow Standard Schema, have in common. */
interface StandardSchema<Value> {
  "~standard": {
    types?: { output: Value };
    validate(value: unknown): Validated<Value> | Promise<Validated<Value>>;
    jsonSchema?: { input(options: { target: "draft-2020-12"; libraryOptions: Record<string, unknown> }): Record<string, unknown> };
  };
}
type Issue = { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] };
type Validated<Value> = { value: Value; issues?: undefined } | { issues: readonly Issue[] };
type Definition<Schema, Input, Output> = Omit<AgentTool<Input, Output>, "inputSchema"> & { inputSchema: Schema };

/** Makes a tool whose input has a zod schema. */
export function createTool<Input, Output>(tool: Definition<StandardSchema<Input>, NoInfer<Input>, Output>): AgentTool<Input, Output>;
/** Makes a tool whose input has a JSON Schema. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- only the schema says what it is
export function createTool<Input = any, Output = unknown>(tool: AgentTool<Input, Output>): AgentTool<Input, Output>;
export function createTool(tool: Definition<object, unknown, unknown>): AgentTool<unknown> {
  if (!tool.inputSchema) throw new TypeError(`The tool \`${tool.name}\` has no inputSchema.`);
  if (!("~standard" in tool.inputSchema)) return tool as AgentTool<unknown>;
  const standard = (tool.inputSchema as StandardSchema<unknown>)["~standard"];
  if (!standard.jsonSchema) {
    throw new TypeError(`The schema of \`${tool.name}\` cannot be written as JSON Schema. Use zod 4.2 or later, or JSON Schema itself.`);
  }
  return {
    ...tool,
    inputSchema: standard.jsonSchema.input({ target: "draft-2020-12", libraryOptions: { unrepresentable: "any" } }),
    // JSON Schema knows nothing of defaults, refinements and transforms.
    async execute(input, context) {
      const parsed = await standard.validate(input);
      if (parsed.issues) throw new ToolcribError("invalid_arguments", parsed.issues.map(describe).join("\n"));
      return tool.execute(parsed.value, context);
    },
  };
}

function describe({ message, path = [] }: Issue): string {
  const place = path.map((part) => String(typeof part === "object" ? part.key : part)).join(".");
  return place ? `${place}: ${message}` : message;
}
