import { nameSet } from "./name_table.ts";
import { FOUND } from "./step.ts";

export interface FindSearch {
  roots: string[];
  /** One path for each root that stands for what is found there. It ends in `/*` if no test narrows the search. */
  matches: string[];
  deletes: boolean;
  /** The commands of `-exec` and its kin, as ranges of the arguments. */
  commands: { start: number; end: number }[];
}

const RUNS = nameSet("-exec -execdir -ok -okdir");
const LEADING_OPTION = /^(-[HLPEXdsxf]+|-O\d|--)$/;
const NARROWS = /^-(i?(name|path|wholename|regex|lname)|[acm](time|min)|[ac]?newer\w*|size|empty|perm|inum|samefile)$/;
const ALSO_NARROWS = /^-((no)?(user|group)|[ug]id|links|xtype|used)$/;

/** Reads the arguments of `find`. */
export function findSearch(args: readonly string[]): FindSearch {
  const first = indexFrom(args, 0, (arg) => !LEADING_OPTION.test(arg));
  const expression = indexFrom(args, first, (arg) => /^(-|[(!]$)/.test(arg));
  const roots = expression > first ? args.slice(first, expression) : ["."];

  const commands: FindSearch["commands"] = [];
  let deletes = false;
  for (let index = expression; index < args.length; index++) {
    if (args[index] === "-delete") deletes = true;
    if (!RUNS.has(args[index] ?? "")) continue;

    const start = index + 1;
    index = indexFrom(args, start, (arg, at) => arg === ";" || (arg === "+" && args[at - 1] === "{}"));
    commands.push({ start, end: index });
  }

  const firstAction = indexFrom(args, expression, (arg) => arg === "-delete" || RUNS.has(arg));
  const below = matchedBelowRoot(args.slice(expression, firstAction));
  return { roots, matches: roots.map((root) => `${root}/${below}`), deletes, commands };
}

function matchedBelowRoot(tests: string[]): string {
  const narrowing = tests.findIndex((test, index) => {
    const isNegated = tests[index - 1] === "!" || tests[index - 1] === "-not";
    return (NARROWS.test(test) || ALSO_NARROWS.test(test)) && !isNegated && tests[index + 1] !== "*";
  });
  if (narrowing < 0) return "*";

  const name = tests[narrowing]?.endsWith("name") ? tests[narrowing + 1] ?? "" : "";
  return `${FOUND}/${/^\.?\w[\w.-]*$/.test(name) ? name : FOUND}`;
}

function indexFrom(args: readonly string[], start: number, test: (arg: string, index: number) => boolean): number {
  let index = start;
  while (index < args.length && !test(args[index] ?? "", index)) index++;
  return index;
}
