import { pipesOf } from "../file_protocol.ts";

/** Revokes access to the assets and pipes that the process booted with. It has no other permissions. */
export function dropPermissions(): void {
  const paths = [...Deno.args, ...Object.values(pipesOf(Deno.args[0]!))];

  for (const name of ["read", "write"] as const) {
    for (const path of paths) Deno.permissions.revokeSync({ name, path });
    Deno.permissions.revokeSync({ name });
  }
}
