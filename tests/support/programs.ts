import { join } from "node:path";

/** Where a program is, on PATH or among the system's own; or `undefined`, for a test to be skipped by. */
export function findProgram(...names) {
  const folders = [...Deno.env.get("PATH").split(":"), "/usr/sbin", "/sbin"];

  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => {
    try {
      return Deno.statSync(path).isFile;
    } catch {
      return false;
    }
  });
}

export function freePort() {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}
