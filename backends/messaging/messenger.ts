export interface Attachment {
  /** A file's name, without folders. */
  name: string;
  bytes: Uint8Array<ArrayBuffer>;
}

/** The chat of a group robot, which has no id of its own. */
export const WEBHOOK = "webhook";

export interface Destination {
  /** An id, an address or `#name`, as the caller wrote it. Absent for the platform's home channel. */
  chat?: string;
  thread?: string;
}

export interface OutgoingMessage {
  /** Plain text of any length. It may be empty if there are attachments. */
  text: string;
  attachments: readonly Attachment[];
  /** For platforms that have one. */
  subject?: string;
}

export interface Receipt {
  chat_id: string;
  /** One for each part, where the platform gives ids. */
  message_ids: string[];
}

/** One platform. It splits what is too long, keeps to the rate limits, and never lets text act as markup or a mention. */
export interface Messenger {
  /** Rejects with a `ToolError`, which says so if some parts were delivered. */
  send(to: Destination, letter: OutgoingMessage, signal: AbortSignal): Promise<Receipt>;

  /** The chats that it can name, if the platform will list them. */
  chats?(signal: AbortSignal): Promise<{ id: string; name: string }[]>;
}
