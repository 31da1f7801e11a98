import type { ChatBackend } from "../../runtime/apps/chat/chat.ts";
import { ToolError } from "../../runtime/lib/errors.ts";

/** The values of `terminal.backend`. */
export const BACKENDS = ["local", "docker", "ssh", "singularity", "daytona", "modal"] as const satisfies ChatBackend[];

export type Backend = typeof BACKENDS[number];

export type RemoteBackend = Exclude<Backend, "local">;
/** For a name that comes from the store or from a caller. */
export function backendNamed(name: string): Backend {
  const backend = BACKENDS.find((known) => known === name);
  if (backend) return backend;
  throw new ToolError("invalid_arguments", `No backend is named "${name}". They are: ${BACKENDS.join(", ")}.`);
}
