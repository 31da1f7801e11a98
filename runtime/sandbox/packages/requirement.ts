import { validRange } from "@renovatebot/pep440";
import { PackageError } from "./package_error.ts";

const SHAPE = /^\s*([a-z\d](?:[\w.-]*[a-z\d])?)\s*(?:\[([\w\s.,-]*)\])?([^;]*)(?:;|$)/i;

/** A line of PEP 508, such as `rich[jupyter]>=13`. Its marker is left to `markerHolds`. */
export interface Requirement {
  text: string;
  name: string;
  extras: string[];
  /** Empty if any version will do. */
  specifier: string;
  /** The package that has this requirement. Absent if the operator does. */
  parent?: { name: string; version: string };
}

export function parseRequirement(text: string, parent?: Requirement["parent"]): Requirement {
  const [, name, extras = "", versions = ""] = SHAPE.exec(text) ?? [];
  const specifier = versions.trim().replace(/^\((.*)\)$/, "$1").replace(/,\s*$/, "");

  if (!name || !validRange(specifier)) {
    throw new PackageError(
      `"${text}", which ${askerOf({ parent })} asks for, is not a requirement that can be met. ` +
        "Give a name with optional extras and versions, such as rich[jupyter]>=13, or the path of a .whl file.",
    );
  }

  const extraNames = extras.split(",").map(normalizeName).filter(Boolean);
  return { text, name: normalizeName(name), extras: extraNames, specifier, parent };
}

export function askerOf({ parent }: Pick<Requirement, "parent">): string {
  return parent ? `${parent.name} ${parent.version}` : "the configuration";
}

export function normalizeName(name: string): string {
  return name.trim().toLowerCase().replace(/[-_.]+/g, "-");
}
