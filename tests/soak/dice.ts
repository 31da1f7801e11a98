import { createHash } from "node:crypto";

/** Choices that depend only on the seed and the name, so that each client repeats its own whatever the others do. */
export function dice(seed, name) {
  let throws = 0;
  const below = (limit) => createHash("sha256").update(`${seed} ${name} ${throws++}`).digest().readUInt32LE() % limit;

  return { below, pick: (items) => items[below(items.length)] };
}
