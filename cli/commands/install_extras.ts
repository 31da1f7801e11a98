import { BASE, EXTRA_NAMES, EXTRAS } from "../../runtime/extras/catalog.ts";
import { fetchGroup } from "../../runtime/extras/mod.ts";
import { isCached } from "../../runtime/extras/npm_cache.ts";
import { EXIT } from "../exit_status.ts";
import { type SharedFlags, UsageError } from "../flags.ts";
import { printNotice, stdout } from "../ui/output.ts";

interface Flags extends SharedFlags {
  list?: boolean;
}

export async function installExtras(flags: Flags, ...given: string[]): Promise<number> {
  const unknown = given.find((word) => word !== "all" && !Object.hasOwn(EXTRAS, word));
  if (unknown !== undefined) {
    throw new UsageError(`No extra is named "${unknown}". The extras are: ${EXTRA_NAMES.join(", ")}.`);
  }
  const names = EXTRA_NAMES.filter((name) => given.length === 0 || given.includes("all") || given.includes(name));

  if (!flags.list) {
    const command = ["talaria install-extras", ...given].join(" ");
    for (const group of [BASE, ...names.map((name) => EXTRAS[name])]) await fetchGroup(group, command, printNotice);
  }

  const extras = names.map((name) => ({ name, fetched: isCached(EXTRAS[name]), feature: EXTRAS[name].feature }));
  if (flags.json) stdout.json(extras, { compact: true });
  else {
    for (const { name, fetched, feature } of extras) {
      stdout.line(`${name.padEnd(15)} ${(fetched ? "fetched" : "not fetched").padEnd(12)} for ${feature}`);
    }
  }
  return EXIT.success;
}
