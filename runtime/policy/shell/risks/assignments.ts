import { nameSet } from "../names.ts";
import { mayBeWithin, resolvePath, type ShellLocation } from "../paths.ts";
import { type AssignmentStep, isKnown } from "../step.ts";
import type { Checks, Risk } from "./risk.ts";

const HIJACKS: Risk = { does: "changes what code other commands run" };

/** Variables whose value is code, or a file of code, that other programs load. */
const LOADS_CODE = nameSet(
  "LD_PRELOAD LD_AUDIT DYLD_INSERT_LIBRARIES GCONV_PATH BASH_ENV ZDOTDIR PROMPT_COMMAND BASH_CMDS BASH_ALIASES",
  "GIT_EXEC_PATH GIT_TEMPLATE_DIR GIT_CONFIG_PARAMETERS GIT_CONFIG_COUNT GIT_CONFIG_GLOBAL",
  "GIT_CONFIG_SYSTEM GIT_CONFIG",
  "PYTHONSTARTUP PERL5OPT PERL5DB LESSOPEN LESSCLOSE RIPGREP_CONFIG_PATH TAR_OPTIONS",
);

/** Variables whose value is a command that other programs start. */
const NAMES_PROGRAM = nameSet(
  "GIT_SSH GIT_SSH_COMMAND GIT_PROXY_COMMAND GIT_ASKPASS GIT_EXTERNAL_DIFF GIT_PAGER GIT_EDITOR GIT_SEQUENCE_EDITOR",
  "SSH_ASKPASS SUDO_ASKPASS RSYNC_RSH PAGER MANPAGER EDITOR VISUAL BROWSER",
);

const SEARCH_PATHS = nameSet("PATH LD_LIBRARY_PATH DYLD_LIBRARY_PATH DYLD_FRAMEWORK_PATH");

/** Variables that load code only for some values: `ENV=production` is harmless, but `ENV=./script` is not. */
const LOADING_VALUES = new Map([
  ["ENV", /\/|\.sh$/],
  ["NODE_OPTIONS", /(^|\s)(-r\b|--(require|import|(experimental-)?loader))/],
  ["RUBYOPT", /(^|\s)-r/],
  ["JAVA_TOOL_OPTIONS", /-(java)?agent/],
  ["PS0", /\$\(|`/],
  ["PS4", /\$\(|`/],
]);

const HARMLESS_PROGRAM =
  /^(\/(usr\/)?bin\/)?(|:|true|false|none|cat|less|more|vi|vim|nvim|nano|emacs|code|\/dev\/null)( -[\w-]+)*$/;
const SYSTEM_FOLDER = /^\/(usr|bin|sbin|lib|lib64|opt|snap|nix|Library|Applications|System)(\/|$)/;
const USER_FOLDER = /^\/(\.[^/]+\/(.*\/)?|go\/|\w*conda\d?\/)?(bin|shims|lib)\/?$/;
const TOOL_FOLDER = /(^|\/)(node_modules\/\.bin|\.?v?env\/bin)\/?$|^\$\{\w+\}\/(s?bin|lib(64)?)\/?$/;

export const SHELL_SETTINGS: Checks = {
  "hash": ({ args }) => [args.includes("-p") && HIJACKS],
  "enable": ({ args }) => [args.includes("-f") && HIJACKS],
};

export function assignmentRisks({ name, value, commandFolders = [] }: AssignmentStep, location: ShellLocation): Risk[] {
  const hijacks = (LOADS_CODE.has(name) && value !== "" && value !== "/dev/null") ||
    (NAMES_PROGRAM.has(name) && !isHarmlessProgram(value)) ||
    LOADING_VALUES.get(name)?.test(value) === true ||
    name.startsWith("BASH_FUNC_");
  if (hijacks) return [HIJACKS];

  const untrusted = SEARCH_PATHS.has(name) ? untrustedFolders(name, value, location) : [];
  const onlyWithAllowRule = commandFolders.length > 0 &&
    untrusted.every((folder) => isInWorkspace(resolvePath(folder, commandFolders), location));
  return untrusted.length > 0 ? [{ ...HIJACKS, onlyWithAllowRule }] : [];
}

/** A pager, an editor or a program that does nothing. */
export function isHarmlessProgram(command: string): boolean {
  return HARMLESS_PROGRAM.test(command);
}

/** Folders after the old value are searched last, so they cannot shadow a program. */
function untrustedFolders(name: string, value: string, { userHome }: ShellLocation): string[] {
  const folders = value.split(":");
  const old = folders.indexOf(`\${${name}}`);

  return folders.slice(0, old < 0 ? undefined : old).filter((folder) => {
    const isUsers = mayBeWithin(folder, userHome) && USER_FOLDER.test(folder.slice(userHome.length));
    return folder.includes("..") || !(isUsers || SYSTEM_FOLDER.test(folder) || TOOL_FOLDER.test(folder));
  });
}

function isInWorkspace(paths: string[], { workspace }: ShellLocation): boolean {
  return paths.length > 0 && paths.every((path) => isKnown(path) && mayBeWithin(path, workspace));
}
