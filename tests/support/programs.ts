import { join } from "node:path";

/** Finds a program on PATH or in the system's folders. Returns `undefined` if it is missing, so a test can skip. */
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
