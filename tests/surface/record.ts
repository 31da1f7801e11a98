const FILE = new URL("surface.txt", import.meta.url);
const BOUND = /^(.* needs .*(?:at least|more than|at most|less than)) (\S+)$/;

export async function recordedFacts() {
  return (await Deno.readTextFile(FILE)).split("\n").filter(Boolean);
}

export function record(facts) {
  return Deno.writeTextFile(FILE, facts.map((fact) => `${fact}\n`).join(""));
}

/** What would break a user: a promise that has gone, or a new or tighter demand on something that was there before. */
export function breaches(recorded, current) {
  const [before, now] = [new Set(recorded), new Set(current)];
  const isDemand = (fact) => fact.includes(" needs ");

  function isTighter(demand) {
    const subject = demand.slice(0, demand.indexOf(" needs "));
    if (!recorded.some((fact) => fact.startsWith(`${subject} `))) return false;

    const [, bound, limit] = BOUND.exec(demand) ?? [];
    const former = bound && recorded.find((fact) => fact.startsWith(`${bound} `));
    if (!former) return true;

    const rise = Number(limit) - Number(BOUND.exec(former)[2]);
    return /(at least|more than)$/.test(bound) ? rise > 0 : rise < 0;
  }

  return [
    ...recorded.filter((fact) => !isDemand(fact) && !now.has(fact)).map((fact) => `gone: ${fact}`),
    ...current.filter((fact) => isDemand(fact) && !before.has(fact) && isTighter(fact)).map((fact) => `new: ${fact}`),
  ];
}
