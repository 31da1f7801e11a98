/** The calls and timers that the host has yet to answer. */

import { host } from "./natives.ts";

type OnReply = (ok: boolean, json: string) => void;

const waiting = new Map<number, OnReply>();
let lastId = 0;

/** Returns the id under which to send the request. */
export function expectReply(onReply: OnReply): number {
  waiting.set(++lastId, onReply);
  return lastId;
}

export function cancel(id: number): void {
  if (waiting.delete(id)) host.cancel(id);
}

export function receiveReply(id: number, ok: boolean, json: string): void {
  const onReply = waiting.get(id);
  waiting.delete(id);
  onReply?.(ok, json);
}

export function owesReplies(): boolean {
  return waiting.size > 0;
}
