import type { Approval } from "./runs.d.ts";

/** For the input of a tool whose schema gives no type, so that its function can declare one. */
// deno-lint-ignore no-explicit-any
type Untyped = any;

/** The part of standardschema.dev's interfaces that the client uses. */
export interface StandardSchema {
  readonly "~standard": {
    readonly vendor: string;
    validate(value: unknown): Validation | Promise<Validation>;
    readonly jsonSchema?: { input(options: { target: string; libraryOptions?: object }): object };
  };
}

interface Validation {
  value?: unknown;
  issues?: readonly { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] }[];
}

type InputOf<Schema> = Schema extends { readonly "~standard": { readonly types?: { readonly output: infer Output } } }
  ? Output
  : Untyped;

export interface ToolContext {
  runId: string;
  /** It stays the same if the server or this program restarts, so it can serve as an idempotency key. */
  toolCallId: string;
  /** Aborts when the result is no longer wanted. */
  signal: AbortSignal;
  /** The same signal, under the AI SDK's name. */
  abortSignal: AbortSignal;
  /** Empty. The AI SDK's tools expect it. */
  messages: never[];
  /** Undefined. The AI SDK's tools expect it. */
  context: Untyped;
}

export interface ToolDefinition<Schema = Untyped> {
  description?: string | ((options: { context: Untyped }) => string);
  /** A zod schema, another Standard Schema that gives JSON Schema, or a JSON Schema. Without it, any object is taken. */
  inputSchema?: Schema & object;
  /** Describes the result. A result that does not fit fails the call. */
  outputSchema?: object;
  /** What the tool may do. `write` means any change outside the run. */
  effects?: readonly ("read" | "network" | "write" | "execute")[];
  /** Whether a call must be allowed by the run's `approve` callback first. */
  needsApproval?: boolean | ((input: InputOf<Schema>, context: ToolContext) => boolean | PromiseLike<boolean>);
  /** Returns JSON data, or throws. It is required; it is optional here only because it is so in the AI SDK's type. */
  execute?: (input: InputOf<Schema>, context: ToolContext) => unknown;
}

/** A plain function gets the call's arguments as one object. */
export type Tool<Schema = Untyped> = ToolDefinition<Schema> | ((input: Untyped, context: ToolContext) => unknown);

/** Tools by name. */
export type Tools<Schemas = Record<string, Untyped>> = { [Name in keyof Schemas]: Tool<Schemas[Name]> };

export type AnySchemas = Record<string, Untyped>;

/** `session` holds for the rest of the run. `always` is saved to the server's config. */
export type Decision = "once" | "session" | "always" | "deny";

/** `signal` aborts when the answer is no longer wanted. */
export type Approve = (request: Approval, context: { signal: AbortSignal }) => Decision | Promise<Decision>;

/** Answers a question of the `clarify` tool. `null` declines it. */
export type Clarify = (
  request: { id: string; run_id: string; question: string; choices: string[] },
  context: { signal: AbortSignal },
) => string | null | Promise<string | null>;

/** If a callback throws, the run is cancelled and the error is thrown on. */
export interface RunHandlers {
  /** Cancels the run, and aborts the signals of its tools. The result then has the status `interrupted`. */
  signal?: AbortSignal;
  /** Gets the run's id as soon as the server has accepted the run. */
  onStart?: (runId: string) => unknown;
  /** Gets the script's output as it is printed, in whole lines. */
  onOutput?: (text: string, stream: "stdout" | "stderr") => unknown;
  approve?: Approve;
  clarify?: Clarify;
}
