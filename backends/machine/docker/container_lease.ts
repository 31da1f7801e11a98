import { Buffer } from "node:buffer";
import { basename, resolve } from "node:path";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { HOLDER, type RemoteDeps } from "../remote/transport.ts";
import type { DockerConfig } from "./config.ts";
import type { Docker } from "./engine.ts";
import { type ExecChannel, execIn } from "./exec_channel.ts";
import lifetime from "./lifetime.sh" with { type: "text" };

export function lifetimeCommand(role: "watch" | "lease" | "enter", ...more: string[]): string[] {
  return ["bash", "-c", lifetime, "talaria", role, HOLDER, ...more];
}

/** The container ended, or could not run bash, before the host had a lease on it. */
export class LeaseError extends Error {}

/** This host's lease on a container. It writes the secrets there, and detects without a request that it is lost. */
export class ContainerLease {
  /** The container's user and group, if they cannot write to the workspace. */
  ownerToSet: string | undefined;
  isLost = false;

  readonly #channel: ExecChannel;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;
  readonly #output: ReadableStreamDefaultReader<string>;

  private constructor(channel: ExecChannel) {
    this.#channel = channel;
    this.#input = channel.stdin.getWriter();
    this.#output = channel.stdout.pipeThrough(new TextDecoderStream() as TransformStream<Uint8Array, string>)
      .getReader();
    channel.ended.then(() => this.isLost = true);
  }

  static async take(container: Docker.Container, folder: string, secrets: Uint8Array): Promise<ContainerLease> {
    const lease = new ContainerLease(await execIn(container, lifetimeCommand("enter", folder)));
    const answer = await lease.#request(secrets);
    const ready = /^ready(?: (\d+:\d+))?$/.exec(answer);

    if (!ready) {
      await lease.drop();
      throw new LeaseError(answer || "it ended at once");
    }
    lease.ownerToSet = ready[1];
    return lease;
  }

  /** Releases the lease. Returns true if nothing else holds the container, which then ends. */
  async leave(): Promise<boolean> {
    const answer = await this.#request(new TextEncoder().encode("\n"));
    await this.drop();
    return answer === "free";
  }

  drop(): Promise<void> {
    return this.#channel.close();
  }

  async #request(message: Uint8Array): Promise<string> {
    // A write fails only when the channel has ended, which the answer shows.
    this.#input.write(message).catch(() => {});

    let answer = "";
    while (!answer.includes("\n")) {
      const { value, done } = await this.#output.read();
      if (done) break;
      answer += value;
    }
    return answer.trim();
  }
}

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
    `Cannot put ${path} in /run/secrets: ${reason}. Correct terminal.docker.credential_files.`,
  );
}
