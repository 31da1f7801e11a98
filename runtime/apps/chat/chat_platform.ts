/** Each has the cursor from which to go on once it has been dealt with. Accounts are addresses, such as `telegram:42`. */
export type Incoming =
  & { cursor: number }
  & (
    /** From a private chat. Without text, it is a picture or the like. */
    | { kind: "message"; account: string; name: string; text?: string }
    | { kind: "press"; account: string; name: string; data: string; id: string }
    | { kind: "other" }
  );

export interface Button {
  label: string;
  /** Comes back with a press. At most 64 bytes. */
  data: string;
}

/** A place where people talk to a bot. All text is plain. */
export interface ChatPlatform {
  /** Tells this bot from any other, without its secret. */
  readonly id: string;

  /** Waits a while for what comes after `cursor`. Asking from a cursor lets the platform forget what came before. */
  receive(cursor: number | undefined, signal: AbortSignal): Promise<Incoming[]>;

  /** Text of any length. */
  say(account: string, text: string, signal: AbortSignal): Promise<unknown>;
  /** The same, but it outlasts any outage, and so may send a part twice. It rejects only if it is refused for good. */
  insist(account: string, text: string, signal: AbortSignal): Promise<void>;
  sendFile(account: string, name: string, text: string, signal: AbortSignal): Promise<unknown>;
  showTyping(account: string, signal: AbortSignal): Promise<unknown>;

  /** One message with buttons. Gives its id. */
  offer(account: string, text: string, buttons: Button[], signal: AbortSignal): Promise<string>;
  /** Rewrites such a message, and takes its buttons away. */
  conclude(account: string, message: string, text: string, signal: AbortSignal): Promise<unknown>;
  /** Tells whoever pressed a button what came of it. */
  acknowledge(press: string, text: string, signal: AbortSignal): Promise<unknown>;
}
