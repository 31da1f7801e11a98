// @ts-types="@types/ini"
import { parse } from "ini";
import { dirname, join } from "node:path";
import type { Environment } from "../../lib/environment.ts";
import { MANIFEST } from "../../process/deno_command.ts";
import { folderUrl } from "../packages/download.ts";

const REGISTRY_HINT = "Set sandbox.javascript.registry_url to the address of an npm registry.";

/** The registries and credentials in the user's npm configuration. A workspace's `.npmrc` is never read. */
export class NpmSettings {
  readonly #values: Map<string, string>;
  readonly #registryUrl?: string;
  #defaultRegistry?: Promise<string>;

  /** `registryUrl` takes the place of all the configured registries, including those of scopes. */
  constructor(env: Environment, registryUrl?: string) {
    const fromEnv = new Map(
      Object.entries(env).filter(([name, value]) => /^npm_config_/i.test(name) && value !== "")
        .map(([name, value]) => [name.replace(/^npm_config_/i, "").toLowerCase(), value]),
    );
    const file = fromEnv.get("userconfig") ?? (env.HOME && join(env.HOME, ".npmrc"));

    this.#values = new Map([...file ? readNpmrc(file, env) : [], ...fromEnv]);
    this.#registryUrl = registryUrl;
  }

  async registryOf(name: string, signal: AbortSignal): Promise<URL> {
    const scoped = name.startsWith("@") ? this.#values.get(`${name.split("/")[0]}:registry`) : undefined;
    const address = this.#registryUrl ?? scoped ?? this.#values.get("registry") ??
      await (this.#defaultRegistry ??= registryOfDeno(signal));

    if (/^https?:$/.test(URL.parse(address)?.protocol ?? "")) return folderUrl(address);
    throw new Error(`No npm registry with an http or https address is configured. ${REGISTRY_HINT}`);
  }

  /** The `Authorization` header for a URL. As in npm, it comes from the longest configured path that the URL is in. */
  authorizationFor({ host, pathname }: URL): string | undefined {
    for (let path = `//${host}${pathname}`; path.length > 2; path = path.replace(/([^/]+|\/)$/, "")) {
      const [token, auth, username, password] = ["_authToken", "_auth", "username", "_password"]
        .map((key) => this.#values.get(`${path}:${key}`));

      if (token) return `Bearer ${token}`;
      if (auth) return `Basic ${auth}`;
      if (username && password) return `Basic ${btoa(`${username}:${atob(password)}`)}`;
    }
  }
}

function readNpmrc(file: string, env: Environment): [string, string][] {
  const expand = (text: string) => text.replace(/\$\{([^${}?]+)\??\}/g, (_, name) => env[name] ?? "");

  try {
    const settings = Object.entries(parse(Deno.readTextFileSync(file)));
    return settings.flatMap(([key, value]) => typeof value === "string" ? [[expand(key), expand(value)]] : []);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return [];
    throw error;
  }
}

/** The registry from which Deno takes Talaria's own packages. This makes no request, because they are locked. */
async function registryOfDeno(signal: AbortSignal): Promise<string> {
  const { stdout } = await new Deno.Command(Deno.execPath(), {
    args: ["info", "--json", "--frozen", "--config", MANIFEST, "data:text/javascript,import'zod'"],
    cwd: dirname(MANIFEST),
    env: { DENO_NO_UPDATE_CHECK: "1" },
    signal,
  }).output();

  signal.throwIfAborted();
  return /"name": "zod",[^}]*?"registryUrl": "([^"]+)"/.exec(new TextDecoder().decode(stdout))?.[1] ?? "";
}
