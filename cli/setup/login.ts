import { resolveHome } from "../../runtime/config/folders.ts";
import { loadConfig } from "../../runtime/config/load_config.ts";
import { configSchema } from "../../tools/config_schema.ts";
import { type SpotifyLogin, spotifyLoginOf } from "../../tools/spotify/login.ts";
import { EXIT } from "../exit_status.ts";
import { parseInteger, type SharedFlags, UsageError } from "../flags.ts";
import { Interruption } from "../interruption.ts";
import { stderr, stdout, warn } from "../ui/output.ts";
import { model } from "./model.ts";

export async function login(flags: SpotifyFlags, service: string): Promise<number> {
  if (parseService(service) === "spotify") return await spotifyLogin(flags);

  if ((flags.clientId ?? flags.timeout) !== undefined) {
    throw new UsageError("--client-id and --timeout are only for `talaria login spotify`.");
  }
  return await model({ ...flags, login: true });
}

export async function logout(flags: SharedFlags, service: string): Promise<number> {
  return await (parseService(service) === "spotify" ? spotifyLogout(flags) : model({ ...flags, logout: true }));
}

function parseService(given: string): "spotify" | "nous" {
  const name = given.toLowerCase();
  if (name === "spotify" || name === "nous") return name;

  throw new UsageError(`There is no login to ${JSON.stringify(given)}. The services are: spotify, nous.`);
}

const DEFAULT_TIMEOUT_SECONDS = 300;
const MAX_LINE_CHARS = 16_384;

interface SpotifyFlags extends SharedFlags {
  clientId?: string;
  timeout?: string;
}

/** Logs in to Spotify, which needs no terminal, and no browser on this machine. */
async function spotifyLogin(flags: SpotifyFlags): Promise<number> {
  const timeoutSeconds = parseInteger(flags.timeout, "--timeout", { min: 1, max: 86_400 }) ?? DEFAULT_TIMEOUT_SECONDS;
  const spotify = await open(flags);

  using interruption = new Interruption();
  const { signal } = interruption;

  try {
    await spotify.logIn({ clientId: flags.clientId, onUrl, onWarning: warn, pasted: lines(), timeoutSeconds, signal });
  } catch (error) {
    if (!signal.aborted) throw error;

    stderr.line("Nothing was saved.");
    return EXIT.interrupted;
  }

  stderr.line("Logged in to Spotify. Enable its tools with `talaria tools`, or with --toolsets spotify.");
  if (flags.json) stdout.json({ logged_in: true }, { compact: true });
  return EXIT.success;
}

async function spotifyLogout(flags: SharedFlags): Promise<number> {
  const spotify = await open(flags);

  stderr.line(await spotify.logOut() ? "Logged out of Spotify." : "There was no login to Spotify.");
  if (flags.json) stdout.json({ logged_in: false }, { compact: true });
  return EXIT.success;
}

async function open({ config }: SharedFlags): Promise<SpotifyLogin> {
  const home = resolveHome();
  return spotifyLoginOf(home, await loadConfig(configSchema, { home, file: config }));
}

function onUrl({ url, redirectUri }: { url: string; redirectUri: string }): void {
  stderr.line(`Open this in a browser, and agree:\n\n${url}\n`);
  stderr.line(`Spotify then sends the browser to ${redirectUri}, which your app must list as a redirect URI.`);
  stderr.line("If that page does not load, as on another machine, paste its whole address here. Waiting...");
}

/** A read that is still waiting when the login ends cannot be cancelled, and ends with the process. */
async function* lines(): AsyncGenerator<string> {
  let unfinished = "";

  for await (const text of Deno.stdin.readable.pipeThrough(new TextDecoderStream())) {
    const parts = (unfinished + text).split("\n");
    unfinished = (parts.pop() ?? "").slice(0, MAX_LINE_CHARS);
    yield* parts;
  }
  yield unfinished;
}
