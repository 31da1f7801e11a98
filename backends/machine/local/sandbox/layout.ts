/** The folders and variables that make ordinary tools work in the sandbox. */

import { basename, dirname, join } from "node:path";
import type { Environment } from "../../../../runtime/lib/environment.ts";
import { unlessThrown } from "../../../../runtime/lib/errors.ts";

/**
 * Package managers get caches of their own. The user's are never written, because the user's own builds run code from
 * them. Most other tools follow `XDG_CACHE_HOME`.
 */
const CACHES = {
  XDG_CACHE_HOME: "xdg",
  PIP_CACHE_DIR: "pip",
  UV_CACHE_DIR: "uv",
  UV_PYTHON_INSTALL_DIR: "uv-python",
  npm_config_cache: "npm",
  pnpm_config_store_dir: "pnpm",
  YARN_GLOBAL_FOLDER: "yarn",
  BUN_INSTALL_CACHE_DIR: "bun",
  DENO_DIR: "deno",
  CARGO_HOME: "cargo",
  GOPATH: "go",
  GOMODCACHE: "go-modules",
  GOCACHE: "go-build",
  GRADLE_USER_HOME: "gradle",
  CONDA_PKGS_DIRS: "conda",
  // If it cannot write its config folder, matplotlib warns, and builds its font cache anew each time.
  MPLCONFIGDIR: "matplotlib",
};

/** `.npmrc` is hidden, as it may hold tokens. Its other settings, such as the registry, reach npm as variables. */
const NPM_SETTING = /^\s*((?:@[\w.-]+:)?[a-z][\w-]*)\s*=\s*([^@?$"]*?)\s*$/i;
const NPM_PRIVATE = /auth|token|pass|key|cert|otp|cache|config|store/i;

const CREDENTIAL_VARIABLES = [
  ...["KUBECONFIG", "GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"],
  ...["AZURE_CONFIG_DIR", "CLOUDSDK_CONFIG", "GH_CONFIG_DIR", "GNUPGHOME", "NETRC", "PGPASSFILE", "XAUTHORITY"],
];
const SOCKET_VARIABLES = ["SSH_AUTH_SOCK"];
const TOOLCHAIN_VARIABLES =
  /^(PYENV_ROOT|RUSTUP_HOME|NVM_DIR|GOROOT|JAVA_HOME|.*(_CERT|_CERTS|_CA_BUNDLE|_CERT_FILE))$/;

/** What an installation keeps beside its `bin`. */
const BESIDE_BIN = ["lib", "lib64", "libexec", "include", "versions", "version", "plugins", "pyenv.d", "pyvenv.cfg"];

/** Creates the caches in `folder`, and gives the variables that point tools at them. */
export function cacheVariables(folder: string, env: Environment, userHome: string): Record<string, string> {
  Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const npmrc = unlessThrown(() => Deno.readTextFileSync(join(userHome, ".npmrc"))) ?? "";
  const npmSettings = npmrc.split("\n").flatMap((line) => {
    const [, key, value] = NPM_SETTING.exec(line) ?? [];
    return key && !NPM_PRIVATE.test(key)
      ? [[`npm_config_${key.startsWith("@") ? key : key.replaceAll("-", "_")}`, value]]
      : [];
  });

  return {
    ...Object.fromEntries(Object.entries(CACHES).map(([name, cache]) => [name, join(folder, cache)])),
    ...Object.fromEntries(npmSettings),
    npm_config_userconfig: join(folder, "npmrc"),
    MAVEN_OPTS: `${env.MAVEN_OPTS ?? ""} -Dmaven.repo.local=${join(folder, "maven")}`.trim(),
  };
}

/** Java ignores `TMPDIR`. It announces the variable that it does read, so that is set only where `/tmp` is closed. */
export function temporaryVariables(folder: string, env: Environment, isTmpOpen: boolean): Record<string, string> {
  const javaOptions = `${env.JAVA_TOOL_OPTIONS ?? ""} -Djava.io.tmpdir="${folder}"`.trim();
  return { TMPDIR: folder, ...!isTmpOpen && { JAVA_TOOL_OPTIONS: javaOptions } };
}

/** Shell text that links Cargo's settings, such as a mirror, into its cache. It runs in the sandbox. */
export function linkCargoConfig(env: Environment, userHome: string): [script: string, argument: string] {
  const script = '[ ! -r "$1" ] || { mkdir -p "$CARGO_HOME" && ln -sf "$1" "$CARGO_HOME/config.toml"; }';
  return [script, join(env.CARGO_HOME ?? join(userHome, ".cargo"), "config.toml")];
}

/** The environment of an isolated owner, whose toolchains must still be found from another home folder. */
export function isolatedEnvironment(env: Environment, userHome: string, home: string, temporary: string): Environment {
  const kept = Object.entries(env).filter(([name]) => !name.startsWith("XDG_") && !(name in CACHES));
  const rustup = join(userHome, ".rustup");
  return {
    RUSTUP_HOME: rustup,
    ...Object.fromEntries(kept),
    HOME: home,
    TMPDIR: temporary,
    TMP: temporary,
    TEMP: temporary,
  };
}

/** The folders of the programs on PATH, with their libraries, and the files that name resolution and TLS need. */
export function programFolders(env: Environment): string[] {
  const onPath = absolutePaths(env.PATH);
  const prefixes = onPath.filter((path) => ["bin", "shims"].includes(basename(path))).map(dirname);
  const named = Object.keys(env).filter((name) => TOOLCHAIN_VARIABLES.test(name));

  return [
    "/etc/resolv.conf",
    ...onPath,
    ...prefixes.flatMap((prefix) => BESIDE_BIN.map((name) => join(prefix, name))),
    ...named.flatMap((name) => absolutePaths(env[name])),
  ];
}

/** A variable that the operator passes to commands is meant to work there, so its file is not among these. */
export function credentialFiles(env: Environment, passthrough: readonly string[]): string[] {
  return CREDENTIAL_VARIABLES.filter((name) => !passthrough.includes(name)).flatMap((name) => absolutePaths(env[name]));
}

export function passedSockets(env: Environment): string[] {
  return SOCKET_VARIABLES.flatMap((name) => absolutePaths(env[name]));
}

function absolutePaths(list = ""): string[] {
  return list.split(":").filter((path) => path.startsWith("/") && path !== "/");
}
