import type { Kernel } from "../../kernel.ts";
import { untilAborted } from "../../lib/async.ts";
import type { Notify } from "../../lib/notice.ts";
import type { MachineFor } from "../../tool/machine_info.ts";
import type { Principal } from "../../tool/scope.ts";
import type { PrincipalFor } from "../../tool/stored_principal.ts";
import type { Agent } from "../agent/agent.ts";
import type { AgentConfig } from "../agent/config.ts";
import type { OpenModel } from "../agent/model.ts";
import type { ChatStore } from "./chat_store.ts";
import type { Pairings } from "./pairings.ts";

const GRACE_MS = 5000;

/**
 * An update from the platform. `cursor` is where to continue after it. An account is an address, such as `telegram:42`.
 */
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
  /** Identifies the bot without revealing its token. */
  readonly id: string;

  /** Long-polls for the updates after `cursor`. The platform may then forget the earlier ones. */
  receive(cursor: number | undefined, signal: AbortSignal): Promise<Incoming[]>;

  /** Text of any length. */
  sendText(account: string, text: string, signal: AbortSignal): Promise<unknown>;
  /** Retries through any outage, and so may send a part twice. It rejects only on a permanent error. */
  sendWithRetry(account: string, text: string, signal: AbortSignal): Promise<void>;
  sendFile(account: string, name: string, text: string, signal: AbortSignal): Promise<unknown>;
  showTyping(account: string, signal: AbortSignal): Promise<unknown>;

  /** Sends one message with buttons, and returns its id. */
  sendButtons(account: string, text: string, buttons: Button[], signal: AbortSignal): Promise<string>;
  /** Replaces the text of such a message, and removes its buttons. */
  closeButtons(account: string, message: string, text: string, signal: AbortSignal): Promise<unknown>;
  /** Shows the result of a button press to whoever pressed it. */
  acknowledge(press: string, text: string, signal: AbortSignal): Promise<unknown>;
}

/** What the gateway needs to let a platform's paired accounts chat and approve calls. */
export interface GatewayDeps {
  platform: ChatPlatform;
  home: string;
  kernel: Kernel;
  agent: Agent;
  chats: ChatStore;
  pairings: Pairings;
  openModel: OpenModel;
  machineFor: MachineFor;
  agentConfig: AgentConfig;
  /** What a paired account may do. */
  principalOf(account: string): Principal;
  principalFor: PrincipalFor;
  notify: Notify;
}

/**
 * Sends a message, unless `closing` has aborted. A send that is in progress by then gets a few more seconds, because
 * the platform may already have accepted it, and the sender can record that only from its response.
 */
export async function letFinish<Result>(
  closing: AbortSignal,
  send: (cutOff: AbortSignal) => Promise<Result>,
): Promise<Result> {
  closing.throwIfAborted();
  const cutOff = new AbortController();

  try {
    return await untilAborted(send(cutOff.signal), closing, GRACE_MS);
  } catch (error) {
    cutOff.abort();
    throw error;
  }
}
