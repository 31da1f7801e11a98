import { join } from "node:path";

/** Scripts append a line to effects.log for each effect. This knows how often each line may be there. */
export class Effects {
  #allowed = new Map();

  may(line) {
    this.#allowed.set(line, [0, 1]);
  }

  must(line) {
    this.#allowed.set(line, [1]);
  }

  /** A scheduled script names its own effects, after "cron-". Any other line that nobody announced must be absent. */
  async audit(workspace) {
    const lines = (await Deno.readTextFile(join(workspace, "effects.log"))).trimEnd().split("\n");
    const found = Map.groupBy(lines, (line) => line);
    const firings = lines.filter((line) => line.startsWith("cron-"));
    for (const line of firings) this.may(line);

    const breaches = [...new Set([...found.keys(), ...this.#allowed.keys()])].flatMap((line) => {
      const times = found.get(line)?.length ?? 0;
      return (this.#allowed.get(line) ?? [0]).includes(times) ? [] : [`"${line}" happened ${times} times.`];
    });
    if (firings.length === 0) breaches.push("The scheduled script never fired.");
    return { breaches, count: lines.length, firings: firings.length };
  }
}
