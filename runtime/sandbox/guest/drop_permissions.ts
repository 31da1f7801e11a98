/** Gives up the right to read the assets that the process booted from, which is the only permission that it had. */
export function dropPermissions(): void {
  for (const path of Deno.args) Deno.permissions.revokeSync({ name: "read", path });
  Deno.permissions.revokeSync({ name: "read" });
}
