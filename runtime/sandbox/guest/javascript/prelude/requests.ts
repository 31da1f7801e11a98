/** The calls and timers that the host has yet to answer. */

import { host } from "./natives.ts";

type OnReply = (ok: boolean, json: string) => void;

const waiting = new Map<number, OnReply>();
/** The timers that do not keep the run going. */
const background = new Set<number>();
/** This is not reset in a kept interpreter, so that a late reply to one run matches no request of the next. */
let lastId = 0;

export function newId(): number {
  return ++lastId;
}

/** Returns the id under which to send the request. */
export function expectReply(onReply: OnReply): number {
  waiting.set(++lastId, onReply);
  return lastId;
}

export function cancel(id: number): void {
  background.delete(id);
  if (waiting.delete(id)) host.cancel(id);
}

export function receiveReply(id: number, ok: boolean, json: string): void {
  const onReply = waiting.get(id);
  waiting.delete(id);
  background.delete(id);
  onReply?.(ok, json);
}

export function setBackground(id: number, isBackground: boolean): void {
  if (isBackground && waiting.has(id)) background.add(id);
  else background.delete(id);
}

export function hasPendingRequests({ countBackground }: { countBackground: boolean }): boolean {
  return waiting.size > (countBackground ? 0 : background.size);
}

/** The host has cancelled whatever a run left behind. */
export function forgetRequests(): void {
  waiting.clear();
  background.clear();
}
