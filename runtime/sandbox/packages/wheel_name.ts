import { valid } from "@renovatebot/pep440";
import { normalizeName } from "./requirement.ts";
import type { Target } from "./target.ts";

const SHAPE = /^([\w.]+)-([\w.!+]+)(?:-\d[\w.]*)?-([\w.]+)-([\w.]+)-([\w.]+)\.whl$/;

export interface WheelName {
  name: string;
  version: string;
  /** Of two wheels of one version, the lower rank suits better. */
  rank: number;
}

/** What a file's name says, if it is that of a wheel that can run on the target. */
export function readWheelName(filename: string, target: Target): WheelName | undefined {
  const [, name, version = "", ...tagSets] = SHAPE.exec(filename) ?? [];
  if (!name || !valid(version)) return undefined;

  const choices = tagSets.map((tagSet) => tagSet.split("."));
  const rank = target.tags.findIndex((tag) => tag.split("-").every((part, at) => choices[at]!.includes(part)));
  return rank < 0 ? undefined : { name: normalizeName(name), version, rank };
}
