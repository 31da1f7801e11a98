import { fileName, nameSet } from "../names.ts";
import { belowHome, criticalFolder, isDevice, isDisk, mayBeWithin, type ShellLocation } from "../paths.ts";
import { isKnown } from "../step.ts";
import type { Risk } from "./risk.ts";

export const HOME_CREDENTIALS = paths(
  ".ssh .gnupg .aws .azure .kube .netrc .pgpass .my.cnf .npmrc .pypirc .git-credentials .vault-token .password-store",
  ".docker/config.json .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .s3cfg .boto",
  ".config/gcloud .config/gh .config/rclone .config/git/credentials .terraform.d/credentials.tfrc.json",
  ".cache/huggingface/token .local/share/keyrings Library/Keychains .hermes/config.yaml .hermes/auth.json",
  ".hermes/.env .talaria/.env .talaria/auth.json .claude/.credentials.json .codex/auth.json .huggingface/token .oci",
  ".config/op .config/hub .config/doctl .config/sops .config/containers/auth.json .databrickscfg .Xauthority",
  ".mozilla .config/google-chrome .config/chromium .config/BraveSoftware .bash_history .zsh_history",
);
export const SYSTEM_CREDENTIALS = paths(
  "etc/shadow etc/shadow- etc/gshadow etc/master.passwd etc/sudoers etc/sudoers.d etc/ssl/private run/secrets",
  "var/run/secrets Library/Keychains etc/ssh/ssh_host_rsa_key etc/ssh/ssh_host_ecdsa_key etc/ssh/ssh_host_ed25519_key",
);
const SECRET_NAME = /^(id_(rsa|dsa|ecdsa|ed25519)(_sk)?|ssh_host_\w+_key)$/;
const PUBLIC_NAME = /\.pub$|^known_hosts$/;

export const STARTUP_FILES = paths(
  ".profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .inputrc .kshrc .cshrc .tcshrc .login",
  ".zshrc .zshenv .zprofile .zlogin .zlogout .xinitrc .xprofile .xsession .pam_environment .vimrc .tmux.conf",
  ".gitconfig .curlrc .wgetrc .config/git .config/fish .config/autostart .config/systemd .config/environment.d",
  "Library/LaunchAgents",
);
const SYSTEM_FILES = paths(
  "etc private/etc boot bin sbin lib lib32 lib64 usr sys proc/sys proc/sysrq-trigger var/spool/cron var/lib",
  "System Library",
);

const OWN_FILE = /^\/(config\.yaml|\.env|[^/]*\.(db|sqlite)[^/]*|plugins(\/.*)?)$/s;
const GIT_CONTROL = /\/\.git\/(hooks(\/|$)|config$)/;

/** The risk of using a path in any way, even only reading it. */
export function accessRisk(path: string, location: ShellLocation): Risk | undefined {
  if (isOwnFile(path, location)) return { does: "touches Talaria's own home folder" };
  if (isOrdinaryWork(path, location) || PUBLIC_NAME.test(fileName(path))) return undefined;

  const isSecret = SECRET_NAME.test(fileName(path)) || /^\/proc\/[^/]+\/environ$/.test(path) ||
    (fileName(path) === ".env" && isKnown(path) && !mayBeWithin(path, location.workspace));
  const isListed = isAmong(SYSTEM_CREDENTIALS, path) || isAmong(HOME_CREDENTIALS, inAnyHome(path, location));
  return isSecret || isListed ? { does: "touches credentials", needs: "all" } : undefined;
}

/** The risk of creating, changing or removing a path. */
export function writeRisk(path: string, location: ShellLocation): Risk | undefined {
  if (isDisk(path)) return { does: "overwrites a disk", category: "device-write", catastrophic: true, needs: "all" };
  if (isDevice(path)) return { does: "writes to a device", category: "device-write", needs: "all" };
  if (GIT_CONTROL.test(path)) return { does: "changes what git runs by itself", needs: "all" };
  if (location.isWritable && path === `${location.workspace}/.git`) {
    return { does: "changes what git runs by itself", needs: "all" };
  }

  const touched = accessRisk(path, location);
  if (touched || isOrdinaryWork(path, location)) return touched;

  const inHome = inAnyHome(path, location);
  if (isAmong(HOME_CREDENTIALS, inHome)) return { does: "changes credentials", needs: "all" };
  if (isAmong(STARTUP_FILES, inHome)) {
    return { does: "changes a start-up file", category: "startup-file", needs: "all" };
  }

  const isSystem = belowHome(path, location) === undefined && isAmong(SYSTEM_FILES, path);
  if (isSystem) return { does: "changes system files", category: "system-file", needs: "all" };

  // If only the start of a path is known, or it has a wildcard, that much of it decides.
  const [known = ""] = path.split(/\$\{|[*?[]/, 1);
  const folder = known.slice(0, known.lastIndexOf("/")) || "/";
  const mayBeWritable = !location.isWritable || /^\/(dev|proc)(\/|$)/.test(path) ||
    (known === path
      ? location.isWritable(path)
      : location.isWritable(`${folder}/*`) || (!isKnown(path) && mayBeWithin(location.workspace, folder)));
  return mayBeWritable ? undefined : { does: "changes files outside the workspace", needs: { folder } };
}

function isOwnFile(path: string, { privateFolder, workspace, userHome, temporaryFolder }: ShellLocation): boolean {
  if (!mayBeWithin(path, privateFolder) || (temporaryFolder && mayBeWithin(path, temporaryFolder))) return false;
  // A further API token has its home folder there.
  if (userHome.startsWith(`${privateFolder}/`) && mayBeWithin(path, userHome)) return false;
  if (workspace === privateFolder) return OWN_FILE.test(path.slice(privateFolder.length));

  return !mayBeWithin(workspace, privateFolder) || !mayBeWithin(path, workspace);
}

/**
 * Paths in the workspace are ordinary, unless the workspace is itself a home directory, a system folder or the root.
 */
function isOrdinaryWork(path: string, location: ShellLocation): boolean {
  return mayBeWithin(path, location.workspace) && criticalFolder(location.workspace, location) === undefined;
}

/** A folder that is only known when the command runs may be a home directory. */
function inAnyHome(path: string, location: ShellLocation): string | undefined {
  return isKnown(path) ? belowHome(path, location) : /\}(\/\.[^}]*)$/.exec(path)?.[1] ?? belowHome(path, location);
}

function isAmong(folders: string[], path: string | undefined): boolean {
  return path !== undefined && folders.some((folder) => mayBeWithin(path, folder));
}

function paths(...lists: string[]): string[] {
  return Array.from(nameSet(...lists), (path) => `/${path}`);
}
