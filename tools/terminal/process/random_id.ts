export const SESSION_ID = /^proc_[0-9a-f]{12}$/;

/** The prefix and twelve hex digits, as Hermes names its processes. */
export function randomId(prefix: string): string {
  return `${prefix}_${crypto.randomUUID().slice(-12)}`;
}
