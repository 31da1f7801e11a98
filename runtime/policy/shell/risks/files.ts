import { nameSet } from "../names.ts";
import { Options } from "../options.ts";
import { resolvePath, type ShellLocation, underFolders } from "../paths.ts";
import { findSearch, gitCall, tarOptions } from "../program_args.ts";
import type { RedirectionStep, SimpleCommand } from "../step.ts";
import { writtenFiles } from "../written_files.ts";
import { accessRisk, writeRisk } from "./protected_paths.ts";
import type { Checks, Risk } from "./risk.ts";
import { isLocalAddress, SENDS } from "./uploads.ts";

const READS_SECRETS: Risk = { does: "reads stored credentials", needs: "all" };

const TAKES_TEXT = nameSet("echo printf basename dirname tr export local declare readonly");
const TAKES_PATTERN = nameSet("grep egrep fgrep rg ag sed awk gawk jq");
const LISTS = nameSet("ls du stat");
const KEEPS_CONTENT = nameSet("chmod chown chgrp chattr setfacl touch mkdir mknod rm rmdir unlink ln find");
const TEXT_OPTION = /^(-m|--message|--(exclude|ignore)[\w-]*)$/;
const EVERY_HIDDEN_FILE = /(^|\/)\.[*?[][^/]*$/;
const MAX_PATH_LENGTH = 4096;
const MAX_FOLDERS = 8;

export const FILES: Checks = {
  "*": (command, location) => {
    const resolve = (files: string[]) => files.flatMap((file) => resolvePath(file, command.folders));
    const changes = resolve(writtenFiles(command)).map((path) => writeRisk(path, location));
    const sparesDisk = KEEPS_CONTENT.has(command.name);

    return [
      ...changes.map((risk) => sparesDisk && risk?.catastrophic ? { does: "changes a device" } : risk),
      ...resolve(namedFiles(command)).map((path) => accessRisk(path, location)),
    ];
  },

  "security": ({ args: [verb = ""] }) => [/^(find-\w+-password|dump-keychain|export)$/.test(verb) && READS_SECRETS],
  "gpg gpg2": ({ args }) => [args.some((arg) => /^--(export|delete)-secret/.test(arg)) && READS_SECRETS],
  "gh": ({ args }) => [args[0] === "auth" && (args[1] === "token" || args.includes("--show-token")) && READS_SECRETS],
  "talaria": ({ args }) => [
    args.includes("config") && args.some((arg) => /^(set|edit)/.test(arg)) &&
    { does: "changes Talaria's own settings" },
    args.includes("--yes") && { does: "has Talaria approve its own calls" },
    (args.includes("--new-token") || args.includes("pairing") && args.includes("new")) &&
    { does: "makes a new way in to Talaria" },
  ],
};

export function redirectionRisks({ paths, writes }: RedirectionStep, location: ShellLocation): Risk[] {
  return paths.flatMap((path) => {
    const host = /^\/dev\/(?:tcp|udp)\/([^/]*)/.exec(path)?.[1];
    if (host !== undefined) return isLocalAddress(host) ? [] : [SENDS];

    return (writes ? writeRisk(path, location) : accessRisk(path, location)) ?? [];
  });
}

/** Every argument that may be a file, also inside `--key=FILE`, `@FILE` and `FILE:/mount`. */
function namedFiles({ name, args, words }: SimpleCommand): string[] {
  if (TAKES_TEXT.has(name)) return [];
  if (name === "find") return findSearch(args).roots;
  if (LISTS.has(name)) return args.filter((arg) => !EVERY_HIDDEN_FILE.test(arg));

  const program = words.slice(0, 1).map((word) => word.value).filter((path) => path.includes("/"));
  const pattern = TAKES_PATTERN.has(name) ? patternIndex(args) : -1;
  const candidates = args.filter((arg, index) => {
    const isText = TEXT_OPTION.test(args[index - 1] ?? "") || /^--(message|exclude|ignore)/.test(arg);
    return index !== pattern && !isText && arg.length < MAX_PATH_LENGTH;
  });

  const files = candidates.flatMap((arg) => arg.replace(/^-\w(?=\/)/, "").split(/[=@:,<]/));
  return [
    ...program,
    ...files,
    ...foldersEntered(name, args).flatMap((path) => files.map((file) => underFolders(path, file))),
  ];
}

/** Each prefix of a program's `-C` options. For tar, each option applies to the names that follow it. */
function foldersEntered(name: string, args: string[]): string[][] {
  const tarFolders = name === "tar" ? tarOptions(args).values("-C --directory") : [];
  const folders = (name === "git" ? gitCall(args).folders : tarFolders).slice(0, MAX_FOLDERS);
  return folders.map((_, index) => folders.slice(0, index + 1));
}

function patternIndex(args: string[]): number {
  const options = new Options(args, { valued: "-e --regexp -f --file -A -B -C -m -g --include" });
  const [pattern] = options.has("-e --regexp -f --file --files") ? options.values("-e --regexp") : options.operands;
  return pattern === undefined ? -1 : args.indexOf(pattern);
}
