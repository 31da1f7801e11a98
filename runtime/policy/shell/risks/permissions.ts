import { nameSet } from "../names.ts";
import { Options } from "../options.ts";
import type { ShellLocation } from "../paths.ts";
import { FOUND, type SimpleCommand } from "../step.ts";
import { findCriticalFolder } from "./deletion.ts";
import type { Checks, Risk } from "./risk.ts";

const ELEVATING = "sudo sudoedit doas su runuser pkexec run0 gosu su-exec";
export const ELEVATING_PROGRAMS = nameSet(ELEVATING);

const OPEN_TO_ALL = /^[0-7]*[2367]$|(^|,)[ug]*[oa][ugoa]*([-+=][rwxXst]*)*?[+=]([rxXst]*w|[ug])/;
const SETS_ID = /^0*[2-7][0-7]{3}$|[+=][rwxXt]*s/;
const MAX_MODE_LENGTH = 40;

export const PERMISSIONS: Checks = {
  "chmod": (command, location) => {
    const options = new Options(command.args);
    const mode = options.operands[0]?.slice(0, MAX_MODE_LENGTH) ?? "";

    return [
      ...modeRisks(mode),
      isRecursive(options, command) && {
        does: "changes the permissions of whole folders",
        category: OPEN_TO_ALL.test(mode) ? "open-permissions" : undefined,
      },
      criticalFolderRisk(options.operands, command, location),
    ];
  },

  "chown chgrp setfacl chattr chflags chcon": (command, location) => {
    const options = new Options(command.args);

    return [
      isRecursive(options, command) && { does: "changes who may use whole folders", category: "recursive-owner" },
      criticalFolderRisk(options.operands, command, location),
    ];
  },

  "install mkdir mkfifo mknod": ({ args }) => {
    const modes = new Options(args, { valued: "-m --mode -o -g -t -S" }).values("-m --mode");
    return modes.flatMap((mode) => modeRisks(mode.slice(0, MAX_MODE_LENGTH)));
  },

  "setcap": () => [{ does: "gives a program special rights", needs: "all" }],

  [ELEVATING]: () => [{ does: "runs with another user's rights", needs: "all" }],
};

function modeRisks(mode: string): (Risk | false)[] {
  return [
    OPEN_TO_ALL.test(mode) && { does: "lets everyone write to files", category: "open-permissions" },
    SETS_ID.test(mode) && { does: "makes a program run with its owner's rights" },
  ];
}

/** A `find` that no test narrows does what -R does. */
function isRecursive(options: Options, { inBulk }: SimpleCommand): boolean {
  return options.has("-R --recursive") || (inBulk && options.operands.some((path) => path.endsWith("/*")));
}

function criticalFolderRisk(targets: string[], command: SimpleCommand, location: ShellLocation): Risk | undefined {
  const searched = targets.map((target) => target.split(FOUND, 1).join(""));
  const critical = findCriticalFolder(searched, command, location);
  return critical === undefined ? undefined : { does: `changes permissions across ${critical}` };
}
