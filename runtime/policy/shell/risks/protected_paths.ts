import { fileName, nameSet } from "../names.ts";
import { belowHome, isDevice, isDisk, mayBeWithin, type Place, vitalFolder } from "../paths.ts";
import { isKnown } from "../step.ts";
import type { Risk } from "./risk.ts";

const HOME_CREDENTIALS = paths(
  ".ssh .gnupg .aws .azure .kube .netrc .pgpass .my.cnf .npmrc .pypirc .git-credentials .vault-token .password-store",
  ".docker/config.json .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .s3cfg .boto",
  ".config/gcloud .config/gh .config/rclone .config/git/credentials .terraform.d/credentials.tfrc.json",
  ".cache/huggingface/token .local/share/keyrings Library/Keychains .hermes/config.yaml .hermes/auth.json",
);
const SYSTEM_CREDENTIALS = paths(
  "etc/shadow etc/shadow- etc/gshadow etc/master.passwd etc/sudoers etc/sudoers.d etc/ssl/private run/secrets",
  "var/run/secrets Library/Keychains",
);
const SECRET_NAME = /^(id_(rsa|dsa|ecdsa|ed25519)(_sk)?|ssh_host_\w+_key)$/;
const PUBLIC_NAME = /\.pub$|^known_hosts$/;

const STARTUP_FILES = paths(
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

/** Why naming a path at all needs approval. */
export function touching(path: string, place: Place): Risk | undefined {
  if (isOwnFile(path, place)) return { does: "touches Talaria's own home folder" };
  if (isOrdinaryWork(path, place) || PUBLIC_NAME.test(fileName(path))) return undefined;

  const isSecret = SECRET_NAME.test(fileName(path)) || /^\/proc\/[^/]+\/environ$/.test(path) ||
    (fileName(path) === ".env" && isKnown(path) && !mayBeWithin(path, place.workspace));
  const isListed = isAmong(SYSTEM_CREDENTIALS, path) || isAmong(HOME_CREDENTIALS, inAnyHome(path, place));
  return isSecret || isListed ? { does: "touches credentials" } : undefined;
}

/** Why creating, changing or removing a path needs approval. */
export function changing(path: string, place: Place): Risk | undefined {
  if (isDisk(path)) return { does: "overwrites a disk", category: "device-write", catastrophic: true };
  if (isDevice(path)) return { does: "writes to a device", category: "device-write" };
  if (GIT_CONTROL.test(path)) return { does: "changes what git runs by itself" };

  const touched = touching(path, place);
  if (touched || isOrdinaryWork(path, place)) return touched;

  const inHome = inAnyHome(path, place);
  if (isAmong(HOME_CREDENTIALS, inHome)) return { does: "changes credentials" };
  if (isAmong(STARTUP_FILES, inHome)) return { does: "changes a start-up file", category: "startup-file" };

  const isSystem = belowHome(path, place) === undefined && isAmong(SYSTEM_FILES, path);
  return isSystem ? { does: "changes system files", category: "system-file" } : undefined;
}

function isOwnFile(path: string, { privateFolder, workspace }: Place): boolean {
  if (!mayBeWithin(path, privateFolder)) return false;
  if (workspace === privateFolder) return OWN_FILE.test(path.slice(privateFolder.length));

  return !mayBeWithin(workspace, privateFolder) || !mayBeWithin(path, workspace);
}

/** A workspace may lie anywhere. But one that is a home directory or the root does not make all in it ordinary. */
function isOrdinaryWork(path: string, place: Place): boolean {
  return mayBeWithin(path, place.workspace) && vitalFolder(place.workspace, place) === undefined;
}

/** A folder that is only known when the command runs may be a home directory. */
function inAnyHome(path: string, place: Place): string | undefined {
  return isKnown(path) ? belowHome(path, place) : /\}(\/\.[^}]*)$/.exec(path)?.[1] ?? belowHome(path, place);
}

function isAmong(folders: string[], path: string | undefined): boolean {
  return path !== undefined && folders.some((folder) => mayBeWithin(path, folder));
}

function paths(...lists: string[]): string[] {
  return Array.from(nameSet(...lists), (path) => `/${path}`);
}
