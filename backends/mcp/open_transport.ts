import { statSync } from "node:fs";
import { resolve } from "node:path";
import {
  isJSONRPCRequest,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import type { Environment } from "../../runtime/lib/environment.ts";
import type { Reaper } from "../../runtime/process/reaper.ts";
import { isHeader } from "../http/message.ts";
import { commandEnvironment } from "../machine/shell/command_environment.ts";
import type { McpServerConfig } from "./config.ts";
import { ProgramTransport } from "./program_transport.ts";

export interface TransportDeps {
  config: McpServerConfig;
  env: Environment;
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

export function openTransport(deps: TransportDeps): OpenTransport {
  const { command, url } = deps.config;
  if (command !== undefined) return overStdio(command, deps);

  if (url === undefined) throw new Error("It has neither a command nor a url.");
  return { transport: httpTransport(url, deps.config), lastWords: () => "", kill() {} };
}

function overStdio(command: string, { config, env, marks, workspace, reaper }: TransportDeps): OpenTransport {
  const cwd = resolve(workspace, config.cwd ?? ".");
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`Its cwd, ${cwd}, is not a folder.`);

  const transport = new ProgramTransport({
    command,
    args: config.args,
    cwd,
    env: { ...commandEnvironment(env, []), ...marks, ...config.env },
  }, reaper);

  return { transport, lastWords: () => transport.stderr.trim(), kill: () => transport.kill() };
}

/** The message of the error that stands in for an answer that can no longer come. */
export const STREAM_ENDED = "The server's stream ended without an answer";

const INTERNAL_ERROR = -32603;

/** Left to the SDK, a call to a server that goes away would wait out its whole timeout, on either transport. */
export function httpTransport(url: string, { type, headers }: McpServerConfig): Transport {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new Error("Its url must start with http:// or https://");

  const [unfit] = Object.entries(headers).find(([name, value]) => !isHeader(name, value)) ?? [];
  if (unfit !== undefined) {
    throw new Error(`Its header ${JSON.stringify(unfit)} has a character that HTTP cannot carry.`);
  }

  const options = { requestInit: { headers } };
  if (type !== "sse") return new StreamableTransport(new URL(url), options);

  // The session ends with its stream. The SDK would reconnect, to a new one that was never initialized.
  const transport = new SSEClientTransport(new URL(url), options);
  transport.onerror = (error) => error instanceof SseError && transport.close();
  return transport;
}

class StreamableTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options);

    // The client ignores it if the request has had its answer.
    const error = { code: INTERNAL_ERROR, message: STREAM_ENDED };
    const fail = () => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd: options?.onRequestStreamEnd ?? fail });
  }
}
