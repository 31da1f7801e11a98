import type { Checks, Concern } from "../concern.ts";
import { Options } from "../options.ts";
import type { Place } from "../place.ts";
import type { SimpleCommand } from "../step.ts";
import { wipes } from "./deletion.ts";

export const ELEVATING_PROGRAMS = "sudo sudoedit doas su runuser pkexec run0 gosu su-exec";

const OPEN_TO_ALL = /^[0-7]*[2367]$|(^|,)[ug]*[oa][ugoa]*([-+=][rwxXst]*)*?[+=][rxXst]*w/;
const SETS_ID = /^0*[2-7][0-7]{3}$|[+=][rwxXt]*s/;
const MAX_MODE_LENGTH = 40;

export const PERMISSIONS: Checks = {
  "chmod": (command, place) => {
    const options = new Options(command.args);
    const mode = options.operands[0]?.slice(0, MAX_MODE_LENGTH) ?? "";

    return [
      OPEN_TO_ALL.test(mode) && { does: "lets everyone write to files", category: "open-permissions" },
      SETS_ID.test(mode) && { does: "makes a program run with its owner's rights" },
      options.has("-R --recursive") && {
        does: "changes the permissions of whole folders",
        category: OPEN_TO_ALL.test(mode) ? "open-permissions" : undefined,
      },
      onVitalFolder(options.operands, command, place),
    ];
  },

  "chown chgrp setfacl chattr chflags chcon": (command, place) => {
    const options = new Options(command.args);

    return [
      options.has("-R --recursive") && { does: "changes who may use whole folders", category: "recursive-owner" },
      onVitalFolder(options.operands, command, place),
    ];
  },

  "setcap": () => [{ does: "gives a program special rights" }],

  [ELEVATING_PROGRAMS]: () => [{ does: "runs with another user's rights" }],
};

function onVitalFolder(targets: string[], command: SimpleCommand, place: Place): Concern | undefined {
  const wipe = wipes(targets.filter((target) => !target.endsWith("*.*")), command, place);
  return wipe && { does: wipe.does.replace("wipes", "changes who may use") };
}
