import { SSEClientTransport, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { MAX_FRAME_BYTES } from "../../runtime/limits.ts";
import type { Reaper } from "../../runtime/reaper.ts";
import { commandEnvironment } from "../terminal/command_environment.ts";
import type { McpServerConfig } from "./config.ts";

const KEPT_STDERR_CHARS = 1000;

export interface TransportNeeds {
  config: McpServerConfig;
  env: Readonly<Record<string, string>>;
  /** Set for the server, beside what its config says. */
  marks: Readonly<Record<string, string>>;
  workspace: string;
  reaper: Reaper;
}

export interface OpenTransport {
  transport: Transport;
  /** The end of what a program has written to stderr. */
  lastWords(): string;
  /** Ends it at once. `transport.close` gives a program seconds to end by itself. */
  kill(): void;
}

export function openTransport(needs: TransportNeeds): OpenTransport {
  const { command, url, headers, type } = needs.config;
  if (command !== undefined) return overStdio(command, needs);

  if (url === undefined) throw new Error("It has neither a command nor a url");
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new Error("Its url must start with http:// or https://");

  const Kind = type === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
  return { transport: new Kind(new URL(url), { requestInit: { headers } }), lastWords: () => "", kill() {} };
}

function overStdio(command: string, { config, env, marks, workspace, reaper }: TransportNeeds): OpenTransport {
  const transport = new GuardedTransport(reaper, {
    command,
    args: config.args,
    cwd: config.cwd ?? workspace,
    env: { ...commandEnvironment(env, []), ...marks, ...config.env },
    stderr: "pipe",
    maxBufferSize: MAX_FRAME_BYTES,
  });

  let said = "";
  transport.stderr?.on("data", (chunk) => said = (said + chunk).slice(-KEPT_STDERR_CHARS));
  return { transport, lastWords: () => said.trim(), kill: () => transport.kill() };
}

/** Its program does not outlive the host, even if it pays no heed to the end of its input. */
class GuardedTransport extends StdioClientTransport {
  readonly #reaper: Reaper;

  constructor(reaper: Reaper, parameters: ConstructorParameters<typeof StdioClientTransport>[0]) {
    super(parameters);
    this.#reaper = reaper;
  }

  override async start(): Promise<void> {
    await super.start();
    if (this.pid === null) return;

    const guarding = this.#reaper.guard(this.pid);
    const { onclose } = this;
    this.onclose = () => {
      guarding.then((guard) => guard[Symbol.dispose]());
      onclose?.();
    };
    await guarding;
  }

  kill(): void {
    try {
      if (this.pid !== null) Deno.kill(this.pid, "SIGKILL");
    } catch {
      // It has just ended by itself.
    }
  }
}
