import { satisfies, valid, validRange } from "@renovatebot/pep440";
import { normalizeName } from "./names.ts";
import { PackageError } from "./package_error.ts";

const REQUIREMENT = /^\s*([a-z\d](?:[\w.-]*[a-z\d])?)\s*(?:\[([\w\s.,-]*)\])?([^;]*)(?:;|$)/i;

/** A line of PEP 508, such as `rich[jupyter]>=13`. Its marker is left to `evaluateMarker`. */
export interface Requirement {
  text: string;
  name: string;
  extras: string[];
  /** Empty if any version will do. */
  specifier: string;
  /** The package that declares this requirement. Absent if a user asked for it. */
  parent?: { name: string; version: string };
}

export function parseRequirement(text: string, parent?: Requirement["parent"]): Requirement {
  const [, name, extras = "", versions = ""] = REQUIREMENT.exec(text) ?? [];
  const specifier = versions.trim().replace(/^\((.*)\)$/, "$1").replace(/,\s*$/, "");

  if (!name || !validRange(specifier)) {
    throw new PackageError(
      `"${text}", which ${requesterOf({ parent })} asks for, is not a requirement that can be met. ` +
        "Give a name with optional extras and versions, such as rich[jupyter]>=13.",
    );
  }

  const extraNames = extras.split(",").map(normalizeName).filter(Boolean);
  return { text, name: normalizeName(name), extras: extraNames, specifier, parent };
}

export function requesterOf({ parent }: Pick<Requirement, "parent">): string {
  return parent ? `${parent.name} ${parent.version}` : "the list of packages";
}

const TOKEN = /"[^"]*"|'[^']*'|[<>=!~]+|not\s+in\b|[\w.]+|\S/g;

const TEXT_COMPARISONS = new Map<string, (left: string, right: string) => boolean>([
  ["==", (left, right) => left === right],
  ["===", (left, right) => left === right],
  ["!=", (left, right) => left !== right],
  ["<", (left, right) => left < right],
  ["<=", (left, right) => left <= right],
  [">", (left, right) => left > right],
  [">=", (left, right) => left >= right],
  ["in", (left, right) => right.includes(left)],
  ["not in", (left, right) => !right.includes(left)],
]);

/** Evaluates an environment marker of PEP 508. */
export function evaluateMarker(marker: string, environment: Readonly<Record<string, string>>): boolean {
  const tokens = Array.from(marker.matchAll(TOKEN), ([token]) => token);

  const holds = anyOf();
  return tokens.length === 0 ? holds : fail();

  function anyOf(): boolean {
    const terms = [allOf()];
    while (skip("or")) terms.push(allOf());
    return terms.includes(true);
  }

  function allOf(): boolean {
    const terms = [term()];
    while (skip("and")) terms.push(term());
    return !terms.includes(false);
  }

  function term(): boolean {
    if (!skip("(")) return comparison();

    const inner = anyOf();
    return skip(")") ? inner : fail();
  }

  function comparison(): boolean {
    const [first = "", operator = "", second = ""] = tokens.splice(0, 3);
    const operands = [valueOf(first), valueOf(second)];
    const [left = "", right = ""] = [first, second].includes("extra") ? operands.map(normalizeName) : operands;

    if (valid(left) && validRange(operator + right)) return satisfies(left, operator + right, { prereleases: true });
    return TEXT_COMPARISONS.get(operator.replace(/\s+/, " "))?.(left, right) ?? fail();
  }

  function valueOf(token: string): string {
    if (/^["']./.test(token)) return token.slice(1, -1);

    // Old packages write os.name for os_name.
    const variable = token.replace(".", "_");
    return Object.hasOwn(environment, variable) ? environment[variable]! : fail();
  }

  function skip(token: string): boolean {
    return tokens[0] === token && tokens.shift() !== undefined;
  }

  function fail(): never {
    throw new PackageError(`"${marker.trim()}" is not a valid environment marker. Correct it, or leave it out.`);
  }
}
