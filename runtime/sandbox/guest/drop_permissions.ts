import { pipesOf } from "../file_protocol.ts";

/** Gives up the right to open the assets and the pipes that the process booted with, which is all that it could do. */
export function dropPermissions(): void {
  const paths = [...Deno.args, ...Object.values(pipesOf(Deno.args[0]!))];

  for (const name of ["read", "write"] as const) {
    for (const path of paths) Deno.permissions.revokeSync({ name, path });
    Deno.permissions.revokeSync({ name });
  }
}
