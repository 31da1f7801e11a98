import { Buffer } from "node:buffer";
import { basename, resolve } from "node:path";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import type { RemoteDeps } from "../remote/transport.ts";
import type { DockerConfig } from "./config.ts";

/** The files of /run/secrets, as `lifetime.sh` reads them. They travel as input, so the engine keeps no copy. */
export async function packSecrets({ config, passed, hostWorkspace }: RemoteDeps<DockerConfig>): Promise<Uint8Array> {
  const files = new Map(Object.entries(passed).map(([name, value]) => [name, Buffer.from(value) as Uint8Array]));

  for (const path of new Set(config.credential_files)) {
    const name = basename(path);
    if (files.has(name)) throw unusable(path, `another secret is also named ${name}`);

    files.set(name, await readCredential(resolve(hostWorkspace, path)));
  }

  const records = [...files].map(([name, bytes]) => {
    const escaped = Buffer.from(bytes).toString("hex").replace(/../g, "\\x$&");
    return `${name}\0${escaped.length}\0${escaped}`;
  });
  return Buffer.from(`${records.join("")}\0`);
}

async function readCredential(path: string): Promise<Uint8Array> {
  try {
    const { isFile, size } = await Deno.stat(path);
    if (!isFile || size > MIB) throw new Error("it is not a file of at most 1 MiB");

    return await Deno.readFile(path);
  } catch (error) {
    throw unusable(path, error instanceof Deno.errors.NotFound ? "it does not exist" : messageOf(error));
  }
}

function unusable(path: string, reason: string): ToolError {
  return new ToolError(
    "unavailable",
    `Cannot lay ${path} in /run/secrets: ${reason}. Correct terminal.docker.credential_files.`,
  );
}
