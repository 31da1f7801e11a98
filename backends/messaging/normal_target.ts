/** One spelling for each target, so that a rule about it holds however it was typed. A bare address is e-mail's. */
export function normalTarget(given: string): string {
  const [head = "", ...tail] = given.split(":");
  if (tail.length > 0) return `${head.trim().toLowerCase()}:${tail.join(":").trim()}`;

  return /\S@\S/.test(head) ? `email:${head.trim()}` : head.trim().toLowerCase();
}
