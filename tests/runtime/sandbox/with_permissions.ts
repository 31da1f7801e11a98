/** The Python sandbox, except that it keeps its Deno permissions. */

Deno.permissions.revokeSync = () => {};
await import("../../../runtime/sandbox/guest/python/main.ts");
