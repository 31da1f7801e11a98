import { programSource, SHELLS } from "../program_source.ts";
import { wipes } from "./deletion.ts";
import type { Checks } from "./risk.ts";

const DELETES_TREE =
  /\b(?:rmtree|rm_rf|rm_r|remove_tree|(?:rm|remove|rmdir)(?:Sync)?(?=\([^)]{0,200}recursive))\b\s?\(?/;
const FIRST_STRING = /^(?:[\w.]{0,40}\()?["']([^"']*)["']/;
const FETCHES = /\b(urlopen|requests\.get|fetch|file_get_contents|open-uri|LWP)\b/;
const EVALUATES = /(?<![.\w])(exec|eval)\s?\(/;

/** Other languages are not parsed. These are the few things in a one-liner that are plain to see. */
export const INLINE_CODE: Checks = {
  "*": (command, place) => {
    const source = SHELLS.has(command.name) ? undefined : programSource(command);
    if (!source || source.from === "file") return [];

    const code = source.from === "argument" ? source.code : command.stdin ?? "";
    const deletion = DELETES_TREE.exec(code);
    const target = deletion && FIRST_STRING.exec(code.slice(deletion.index + deletion[0].length))?.[1];

    return [
      target ? wipes([target.replace(/^~/, () => place.userHome)], command, place) : undefined,
      deletion !== null && { does: "deletes folders with all that is in them", category: "recursive-delete" },
      FETCHES.test(code) && EVALUATES.test(code) && { does: "runs downloaded code", category: "run-download" },
    ];
  },
};
