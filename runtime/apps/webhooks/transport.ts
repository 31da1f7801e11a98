export interface WebhookResponse {
  status: number;
  /** The wait that the receiver asks for. */
  retryAfterSeconds?: number;
}

/** Reaches URLs that clients choose. Both methods reject with the `ToolError` "denied" for one that is not allowed. */
export interface WebhookTransport {
  check(url: string, signal: AbortSignal): Promise<void>;
  /** Follows no redirect, and reads no body. */
  post(url: string, headers: Record<string, string>, body: string, signal: AbortSignal): Promise<WebhookResponse>;
}

/** How long a receiver has to respond. */
export const TIMEOUT_SECONDS = 15;
