/** Revokes access to the C library, and to the paths that the process was started with. It has no other permissions. */
export function dropPermissions(paths: readonly string[]): void {
  for (const name of ["read", "write"] as const) {
    for (const path of paths) Deno.permissions.revokeSync({ name, path });
    Deno.permissions.revokeSync({ name });
  }
  Deno.permissions.revokeSync({ name: "ffi" });
}
