import {
  isJSONRPCRequest,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { isHeader } from "../http/is_header.ts";
import type { McpServerConfig } from "./config.ts";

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
