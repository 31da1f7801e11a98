import { nameTable } from "../names.ts";
import { Options } from "../options.ts";
import { underFolders } from "../paths.ts";
import { gitCall } from "../program_args.ts";
import { isHarmlessProgram } from "./assignments.ts";
import { wipeRisk } from "./deletion.ts";
import type { Checks, Risk } from "./risk.ts";
import { isLocalAddress, SENDS } from "./uploads.ts";

const DISCARDS: Risk = { does: "discards changes that are not committed" };
const REWRITES: Risk = { does: "rewrites or drops history" };
const RUNS_PROGRAM: Risk = { does: "makes git run another program" };

const RUNNING_KEYS = new RegExp(
  "^(core\\.(hookspath|sshcommand|pager|editor|fsmonitor|askpass|gitproxy)|sequence\\.editor|diff\\.external|" +
    "include(if\\..*)?\\.path|credential\\.(.*\\.)?helper|gpg\\.program|pager\\..*|" +
    ".*\\.(textconv|command|cmd|clean|smudge|process|driver|uploadpack|receivepack))$",
  "i",
);

const SUBCOMMANDS = nameTable<(options: Options, args: string[]) => (Risk | false)[]>({
  "reset": (options) => [options.has("--hard") && { ...DISCARDS, category: "git-reset" }],

  "clean": (options) => [
    !options.has("-n --dry-run") && { does: "deletes files that git does not track", category: "git-clean" },
  ],

  "push": (options) => {
    if (options.has("-n --dry-run")) return [];

    const [remote = ""] = options.operands;
    const hasRefspec = (sign: string) => options.operands.some((refspec) => refspec.startsWith(sign));
    return [
      (options.has("-f --force --force-with-lease --mirror") || hasRefspec("+")) &&
      { does: "overwrites history on a remote", category: "git-force-push" },
      (options.has("-d --delete --prune") || hasRefspec(":")) && { does: "deletes a branch or a tag on a remote" },
      /^(?!file:)(\w+:\/\/|[^/]+@[^/]+:)/.test(remote) && !isLocalAddress(remote) && SENDS,
    ];
  },

  "branch": (options) => [
    (options.has("-D") || (options.has("-d --delete") && options.has("-f --force"))) &&
    { does: "deletes a branch that may not be merged", category: "git-delete-branch" },
    options.has("-f --force -M -C") && !options.has("-d -D --delete") && REWRITES,
  ],

  "checkout": (options, args) => {
    const namesPaths = args.slice(0, -1).includes("--") || options.operands.length > 1 ||
      options.has("--pathspec-from-file") ||
      options.operands.some((path) => /^(\.|\.\/.*|:\/|\*)$/.test(path));
    return [(options.has("-f --force") || namesPaths) && !options.has("--ours --theirs") && DISCARDS];
  },

  "read-tree": (options) => [options.has("-u") && options.has("--reset") && !options.has("-n --dry-run") && DISCARDS],
  "checkout-index": (options) => [options.has("-f --force") && !options.has("--prefix") && DISCARDS],
  "switch": (options) => [options.has("-f --force --discard-changes") && DISCARDS],
  "restore": (options) => [(!options.has("-S --staged") || options.has("-W --worktree")) && DISCARDS],
  "rm": (options) => [options.has("-f --force") && !options.has("--cached -n --dry-run") && DISCARDS],
  "stash": ({ operands: [verb] }) => [(verb === "drop" || verb === "clear") && { does: "drops stashed changes" }],
  "worktree submodule": (options) => [
    /^(remove|deinit)$/.test(options.operands[0] ?? "") && options.has("-f --force") && DISCARDS,
  ],

  "filter-branch filter-repo": () => [REWRITES],
  "prune": (options) => [!options.has("-n --dry-run") && REWRITES],
  "reflog": ({ operands: [verb] }) => [(verb === "expire" || verb === "delete") && REWRITES],
  "gc": (options) => [options.values("--prune").some((when) => when === "now" || when === "all") && REWRITES],
  "update-ref": (options) => [options.has("-d") && REWRITES],

  "config": ({ operands }) => {
    const [key = "", value] = operands[0] === "set" ? operands.slice(1) : operands;
    return [value !== undefined && runsProgram(key, value) && RUNS_PROGRAM];
  },
  "credential": ({ operands: [verb] }) => [verb === "fill" && { does: "reads stored credentials" }],
  "send-email": () => [SENDS],
});

export const GIT: Checks = {
  "git": (command, location) => {
    const { subcommand, args, settings, folders } = gitCall(command.args);
    const valued = subcommand === "config" ? "-f --file" : "-e --exclude -o --push-option -b -B --orphan -s --source";
    const options = new Options(args, { valued });

    const setsProgram = settings.some((setting) => {
      const [key = "", ...value] = setting.split("=");
      return runsProgram(key, value.join("="));
    });

    const risks = options.has("--help") ? [] : SUBCOMMANDS.get(subcommand)?.(options, args) ?? [];
    const targets = (options.operands.length > 0 ? options.operands : ["."]).map((path) => underFolders(folders, path));

    return [
      subcommand === "clean" && risks.some(Boolean) && wipeRisk(targets, command, location),
      ...risks,
      (setsProgram || args.some((arg) => /^(--(upload|receive)-pack|ext::)/.test(arg))) && RUNS_PROGRAM,
    ];
  },
};

function runsProgram(key: string, value: string): boolean {
  if (key.toLowerCase().startsWith("alias.")) return /^!|--(hard|force)/.test(value);
  return RUNNING_KEYS.test(key) && !isHarmlessProgram(value);
}
