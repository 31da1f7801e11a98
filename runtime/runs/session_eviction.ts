/** A session, and how much it takes of whatever is scarce. */
export interface Holding {
  key: string;
  owner: string;
  amount: number;
  isIdle: boolean;
}

/**
 * Chooses the session that makes room for a new one of `owner`: the longest idle one of whoever holds the most. Nobody
 * loses a session to an owner who holds more. `sessions` starts with the least recently used.
 */
export function sessionToEvict(sessions: readonly Holding[], owner: string): string | undefined {
  const totals = new Map<string, number>();
  for (const { owner, amount } of sessions) totals.set(owner, (totals.get(owner) ?? 0) + amount);
  const totalOf = (owner: string) => totals.get(owner) ?? 0;

  return sessions
    .filter((session) => session.isIdle && session.amount > 0 && totalOf(session.owner) >= totalOf(owner))
    .sort((a, b) => totalOf(b.owner) - totalOf(a.owner))[0]?.key;
}
