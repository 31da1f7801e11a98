import type { Environment } from "../../../runtime/lib/environment.ts";

const DEFAULT_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";

const HARMLESS_NAMES = new Set(
  `PATH HOME USER LOGNAME SHELL HOSTNAME TMPDIR TMP TEMP TZ LANG LANGUAGE TERM COLORTERM NO_COLOR CI MANPATH
  SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO DENO_CERT PIP_CERT
  HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
  PIP_INDEX_URL UV_INDEX_URL UV_DEFAULT_INDEX NPM_CONFIG_REGISTRY npm_config_registry GOPROXY
  CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH SDKROOT DEVELOPER_DIR
  PYTHONPATH PYTHONHOME VIRTUAL_ENV PYENV_ROOT PYENV_VERSION MAMBA_ROOT_PREFIX
  NODE_PATH NVM_DIR NVM_BIN PNPM_HOME VOLTA_HOME BUN_INSTALL DENO_DIR DENO_INSTALL
  GOPATH GOROOT GOBIN GOCACHE GOMODCACHE CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GEM_HOME GEM_PATH RBENV_ROOT
  JAVA_HOME MAVEN_HOME GRADLE_HOME GRADLE_USER_HOME ANDROID_HOME SDKMAN_DIR DOTNET_ROOT CUDA_HOME CUDA_VISIBLE_DEVICES
  ASDF_DIR ASDF_DATA_DIR HOMEBREW_PREFIX HOMEBREW_CELLAR HOMEBREW_REPOSITORY`.split(/\s+/),
);
const HARMLESS_FAMILIES = /^(LC|XDG|CONDA)_\w+$/;

const SECRET_NAME = /KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|DSN|WEBHOOK|COOKIE/i;

/** A URL with a user or a query, a proxy written as `user:password@host`, or a conda channel with a token. */
const CREDENTIALS = [/:\/\/[^\s/]*@/, /:\/\/\S*\?\S*=/, /^[^\s/:]+:[^\s/]*@/, /:\/\/[^\s/]+\/t\//];

/** The environment of a command: the variables known to be harmless, and those that `passthrough` names. */
export function commandEnvironment(
  env: Environment,
  passthrough: readonly string[],
): Record<string, string> {
  const allowed = Object.entries(env).filter(([name, value]) => passthrough.includes(name) || isHarmless(name, value));
  return { PATH: DEFAULT_PATH, ...Object.fromEntries(allowed) };
}

function isHarmless(name: string, value: string): boolean {
  const listed = HARMLESS_NAMES.has(name) || HARMLESS_FAMILIES.test(name);
  return listed && !SECRET_NAME.test(name) && !CREDENTIALS.some((pattern) => pattern.test(value));
}
