import { Options } from "../options.ts";
import { type Place, resolvePath, underFolders, vitalFolder } from "../paths.ts";
import { findSearch, tarOptions } from "../program_args.ts";
import { FOUND, type SimpleCommand } from "../step.ts";
import { RSYNC_SYNTAX } from "../written_files.ts";
import type { Checks, Risk } from "./risk.ts";

const RECURSIVE: Risk = { does: "deletes folders with all that is in them", category: "recursive-delete" };
const IN_BULK: Risk = { does: "deletes every file that a search or a list names", category: "bulk-delete" };
const ARCHIVES_AWAY: Risk = { does: "deletes all that it archives" };

export const DELETION: Checks = {
  "rm srm unlink shred": (command, place) => {
    const options = new Options(command.args);
    const isRecursive = options.has("-r -R --recursive");
    const isBulk = command.inBulk || options.operands.some((operand) => operand.includes(FOUND));
    const emptied = options.operands.filter((operand) => isRecursive || operand.endsWith("*"));

    return [wipes(emptied, command, place), isRecursive && RECURSIVE, !isRecursive && isBulk && IN_BULK];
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

  "tar": (command, place) => {
    const options = tarOptions(command.args);
    if (!options.has("--remove-files")) return [];

    const members = options.operands.map((member) => underFolders(options.values("-C --directory"), member));
    return [wipes(members, command, place), ARCHIVES_AWAY];
  },

  "zip": (command, place) => {
    const options = new Options(command.args);
    const movesFolders = options.has("-m --move") && options.has("-r --recurse-paths");
    return movesFolders ? [wipes(options.operands.slice(1), command, place), ARCHIVES_AWAY] : [];
  },

  "mv": (command, place) => {
    const options = new Options(command.args, { valued: "-t --target-directory" });
    const sources = options.has("-t --target-directory") ? options.operands : options.operands.slice(0, -1);
    const vital = vitalAmong(sources, command, place);

    return [
      vital !== undefined && { does: `moves away ${vital}`, catastrophic: true },
      options.operands.at(-1) === "/dev/null" && { does: "puts a file in the place of /dev/null" },
    ];
  },
};

/** The concern for removing these paths with all that is in them, if one of them is vital. */
export function wipes(targets: string[], command: SimpleCommand, place: Place): Risk | undefined {
  const vital = vitalAmong(targets, command, place);
  return vital === undefined ? undefined : { does: `wipes ${vital}`, catastrophic: true };
}

export function vitalAmong(targets: string[], { folders }: SimpleCommand, place: Place): string | undefined {
  const paths = targets.flatMap((target) => resolvePath(target, folders));
  return paths.map((path) => vitalFolder(path, place)).find((name) => name !== undefined);
}
