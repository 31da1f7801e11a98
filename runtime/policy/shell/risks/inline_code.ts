import { programSource, SHELLS } from "../program_source.ts";
import { RECURSIVE_DELETE, wipeRisk } from "./deletion.ts";
import type { Checks } from "./risk.ts";

const DELETES_TREE =
  /\b(?:rmtree|rm_rf|rm_r|remove_tree|(?:rm|remove|rmdir)(?:Sync)?(?=\([^)]{0,200}recursive))\b\s?\(?/;
const FIRST_STRING = /^(?:[\w.]{0,40}\()?["']([^"']*)["']/;
const FETCHES = /\b(urlopen|requests\.get|fetch|file_get_contents|open-uri|LWP)\b/;
const EVALUATES = /(?<![.\w])(exec|eval)\s?\(/;

/** Other languages are not parsed. These checks find only the obvious dangers in a one-liner. */
export const INLINE_CODE: Checks = {
  "*": (command, location) => {
    const source = SHELLS.has(command.name) ? undefined : programSource(command);
    if (!source || source.from === "file") return [];

    const code = source.from === "argument" ? source.code : command.stdin ?? "";
    const deletion = DELETES_TREE.exec(code);
    const target = deletion && FIRST_STRING.exec(code.slice(deletion.index + deletion[0].length))?.[1];

    return [
      target ? wipeRisk([target.replace(/^~/, () => location.userHome)], command, location) : undefined,
      deletion !== null && RECURSIVE_DELETE,
      FETCHES.test(code) && EVALUATES.test(code) && { does: "runs downloaded code", category: "run-download" },
    ];
  },
};
