import type { Notice } from "../../../runtime/lib/notice.ts";
import type { Plan } from "./plan.ts";

export type OutputName = "stdout" | "stderr";

/** What the host can ask of the worker. A script is known by a number that the host chooses. */
export interface Operations {
  /** Returns the sandbox's id, by which a later worker can take over a throwaway. */
  open(plan: Plan, sandboxId?: string): Promise<string>;
  start(script: number, text: string): Promise<void>;
  write(script: number, bytes: Uint8Array): Promise<void>;
  endInput(script: number): Promise<void>;
  /** `undefined` at the end, however that came. */
  read(script: number, output: OutputName): Promise<Uint8Array | undefined>;
  close(script: number): Promise<void>;
  release(): Promise<void>;
}

export interface Request {
  id: number;
  operation: keyof Operations;
  args: unknown[];
}

export type Reply = { id: number; result?: unknown; error?: string } | { notice: Notice };
