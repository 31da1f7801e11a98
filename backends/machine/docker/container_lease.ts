import { HOLDER } from "../remote/transport.ts";
import type { Docker } from "./engine.ts";
import { type ExecChannel, execIn } from "./exec_channel.ts";
import lifetime from "./lifetime.sh" with { type: "text" };

export function lifetimeCommand(role: "watch" | "lease" | "enter", ...more: string[]): string[] {
  return ["bash", "-c", lifetime, "talaria", role, HOLDER, ...more];
}

/** The container ended, or could not run bash, before the host had a hold on it. */
export class NotHeld extends Error {}

/** This host's hold on a container. It lays the secrets there, and shows without a request whether it is lost. */
export class ContainerLease {
  /** The container's user and group, if they cannot write to the workspace. */
  lockedOut: string | undefined;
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
    const hold = new ContainerLease(await execIn(container, lifetimeCommand("enter", folder)));
    const answer = await hold.#ask(secrets);
    const ready = /^ready(?: (\d+:\d+))?$/.exec(answer);

    if (!ready) {
      await hold.drop();
      throw new NotHeld(answer || "it ended at once");
    }
    hold.lockedOut = ready[1];
    return hold;
  }

  /** Lets go. If nothing else holds the container, it ends, and the answer is true. */
  async leave(): Promise<boolean> {
    const answer = await this.#ask(new TextEncoder().encode("\n"));
    await this.drop();
    return answer === "free";
  }

  drop(): Promise<void> {
    return this.#channel.close();
  }

  async #ask(message: Uint8Array): Promise<string> {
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
