import { Options } from "../options.ts";
import { criticalFolder, resolvePath, type ShellLocation, underFolders } from "../paths.ts";
import { findSearch, tarOptions } from "../program_args.ts";
import { FOUND, type SimpleCommand } from "../step.ts";
import { RSYNC_SYNTAX } from "../written_files.ts";
import type { Checks, Risk } from "./risk.ts";

export const RECURSIVE_DELETE: Risk = {
  does: "deletes folders with all that is in them",
  category: "recursive-delete",
};
const IN_BULK: Risk = { does: "deletes every file that a search or a list names", category: "bulk-delete" };
const DELETES_ARCHIVED: Risk = { does: "deletes all that it archives" };

export const DELETION: Checks = {
  "rm srm unlink shred": (command, location) => {
    const options = new Options(command.args);
    const isRecursive = options.has("-r -R --recursive");
    const isBulk = command.inBulk || options.operands.some((operand) => operand.includes(FOUND));
    const emptied = options.operands.filter((operand) => isRecursive || operand.endsWith("*"));

    return [wipeRisk(emptied, command, location), isRecursive && RECURSIVE_DELETE, !isRecursive && isBulk && IN_BULK];
  },

  "rimraf del-cli": (
    command,
    location,
  ) => [wipeRisk(new Options(command.args).operands, command, location), RECURSIVE_DELETE],

  "find": (command, location) => {
    const { deletes, matches } = findSearch(command.args);
    if (!deletes) return [];

    return [wipeRisk(matches, command, location), {
      does: "deletes every file that it finds",
      category: "find-delete",
    }];
  },

  "rsync": (command, location) => {
    const options = new Options(command.args, RSYNC_SYNTAX);
    const deletes = command.args.some((arg) => /^--(del|remove-s)/.test(arg));
    if (!deletes || options.has("-n --dry-run")) return [];

    const mirrorsContent = options.operands.slice(0, -1).some((source) => /(^|\/)\.?$/.test(source));
    return [
      mirrorsContent && wipeRisk(options.operands.slice(-1), command, location),
      { does: "deletes files to make one folder match another" },
    ];
  },

  "tar": (command, location) => {
    const options = tarOptions(command.args);
    if (!options.has("--remove-files")) return [];

    const members = options.operands.map((member) => underFolders(options.values("-C --directory"), member));
    return [wipeRisk(members, command, location), DELETES_ARCHIVED];
  },

  "zip": (command, location) => {
    const options = new Options(command.args);
    const movesFolders = options.has("-m --move") && options.has("-r --recurse-paths");
    return movesFolders ? [wipeRisk(options.operands.slice(1), command, location), DELETES_ARCHIVED] : [];
  },

  "mv": (command, location) => {
    const options = new Options(command.args, { valued: "-t --target-directory" });
    const sources = options.has("-t --target-directory") ? options.operands : options.operands.slice(0, -1);
    const critical = findCriticalFolder(sources, command, location);

    return [
      critical !== undefined && { does: `moves away ${critical}`, catastrophic: true },
      options.operands.at(-1) === "/dev/null" && { does: "puts a file in the place of /dev/null" },
    ];
  },
};

/** The risk of removing these paths recursively, if one of them is a critical folder. */
export function wipeRisk(targets: string[], command: SimpleCommand, location: ShellLocation): Risk | undefined {
  const critical = findCriticalFolder(targets, command, location);
  return critical === undefined ? undefined : { does: `wipes ${critical}`, catastrophic: true };
}

export function findCriticalFolder(
  targets: string[],
  { folders }: SimpleCommand,
  location: ShellLocation,
): string | undefined {
  const paths = targets.flatMap((target) => resolvePath(target, folders));
  return paths.map((path) => criticalFolder(path, location)).find((name) => name !== undefined);
}
