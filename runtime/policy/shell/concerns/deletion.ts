import type { Checks, Concern } from "../concern.ts";
import { findSearch } from "../find_search.ts";
import { Options } from "../options.ts";
import { vitalFolder } from "../path_kinds.ts";
import type { Place } from "../place.ts";
import { resolvePath } from "../resolve_path.ts";
import { FOUND, type SimpleCommand } from "../step.ts";
import { RSYNC_SYNTAX } from "../written_files.ts";

const RECURSIVE: Concern = { does: "deletes folders with all that is in them", category: "recursive-delete" };
const IN_BULK: Concern = { does: "deletes every file that a search or a list names", category: "bulk-delete" };

export const DELETION: Checks = {
  "rm srm unlink shred": (command, place) => {
    const options = new Options(command.args);
    const isRecursive = options.has("-r -R --recursive");
    const isBulk = command.inBulk || options.operands.some((operand) => operand.includes(FOUND));
    const emptied = options.operands.filter((operand) => isRecursive || operand.endsWith("*"));

    // Without -r, `rm ~/*` spares the folders, but `find ~ -exec rm {} +` does not.
    const wipe = wipes(emptied, command, place);
    if (isRecursive) return [wipe, RECURSIVE];
    return [wipe && { ...wipe, catastrophic: isBulk || !wipe.does.includes("home") }, isBulk && IN_BULK];
  },

  "rimraf del-cli": (command, place) => [wipes(new Options(command.args).operands, command, place), RECURSIVE],

  "find": (command, place) => {
    const { deletes, matches } = findSearch(command.args);
    if (!deletes) return [];

    return [wipes(matches, command, place), { does: "deletes every file that it finds", category: "find-delete" }];
  },

  "rsync": (command, place) => {
    const options = new Options(command.args, RSYNC_SYNTAX);
    const deletes = command.args.some((arg) => /^--(del|remove-s)/.test(arg));
    if (!deletes || options.has("-n --dry-run")) return [];

    const mirrorsContent = options.operands.slice(0, -1).some((source) => /(^|\/)\.?$/.test(source));
    return [
      mirrorsContent && wipes(options.operands.slice(-1), command, place),
      { does: "deletes files to make one folder match another" },
    ];
  },

  "mv": (command, place) => {
    const options = new Options(command.args, { valued: "-t --target-directory" });
    const sources = options.has("-t --target-directory") ? options.operands : options.operands.slice(0, -1);
    const wipe = wipes(sources.filter((source) => !source.endsWith("*.*")), command, place);
    return [wipe && { ...wipe, does: wipe.does.replace("wipes", "moves away") }];
  },
};

/** The concern for removing these paths with all that is in them, if one of them is vital. */
export function wipes(targets: string[], { folders }: SimpleCommand, place: Place): Concern | undefined {
  const paths = targets.flatMap((target) => resolvePath(target, folders));
  const vital = paths.map((path) => vitalFolder(path, place)).find((name) => name !== undefined);
  return vital === undefined ? undefined : { does: `wipes ${vital}`, catastrophic: true };
}
