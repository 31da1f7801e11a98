/**
 * Writes docs/reference and records the public surface. It records nothing that would break a user, unless it is given
 * `--anew`. That is for a version that is not yet released, and also makes that version's home folder again.
 */

import { writeReference } from "../../packaging/reference/mod.ts";
import { currentFacts } from "./facts.ts";
import { makeHome } from "./homes/make_home.ts";
import { breaches, record, recordedFacts } from "./record.ts";

const isAnew = Deno.args.includes("--anew");

await writeReference();

const facts = await currentFacts();
const broken = breaches(await recordedFacts(), facts);
for (const breach of broken) console.error(breach);

if (broken.length > 0 && !isAnew) {
  console.error("These would break users, so the surface was not recorded. If they are meant, add --anew.");
  Deno.exit(1);
}
await record(facts);
if (isAnew) await makeHome();
