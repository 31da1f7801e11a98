import type { z } from "zod";
import { describeActions } from "../../runtime/tool/action_table.ts";
import type { Tool } from "../../runtime/tool/tool.ts";
import { type AccountDeps, LOGIN_HINT, SpotifyAccount } from "./account.ts";
import type { SpotifyApi } from "./api.ts";
import { ACTIONS, type Arguments, type Inputs, inputSchemas } from "./input_schemas.ts";
import { outputSchemas } from "./result_schemas.ts";

interface Definition<Name extends keyof Inputs>
  extends Pick<Tool, "description" | "effects" | "isPartlySafe" | "intent" | "aliases"> {
  load(): Promise<(api: SpotifyApi, args: Arguments<Name>) => Promise<unknown>>;
}

export function spotifyTools(deps: AccountDeps): Tool[] {
  const account = new SpotifyAccount(deps);

  // The schemas take milliseconds to build, and most runtimes never look at them.
  let inputs: Inputs | undefined;
  let outputs: ReturnType<typeof outputSchemas> | undefined;

  function tool<Name extends keyof Inputs>(name: Name, { load, ...about }: Definition<Name>): Tool {
    return {
      name: `spotify_${name}`,
      ...about,

      get input(): z.ZodType {
        return (inputs ??= inputSchemas())[name];
      },

      get output() {
        return (outputs ??= outputSchemas())[name];
      },

      get unavailable() {
        return account.login.isLoggedIn ? undefined : `You are not logged in to Spotify. ${LOGIN_HINT}`;
      },

      async run(args: Arguments<Name>, { signal }) {
        const [{ SpotifyApi }, handler] = await Promise.all([import("./api.ts"), load()]);
        return await handler(new SpotifyApi(account, signal), args);
      },
    };
  }

  return [
    tool("playback", {
      ...describeActions("See or control what Spotify is playing, or list what it played lately.", ACTIONS.playback),
      load: async () => (await import("./player.ts")).playback,
    }),
    tool("devices", {
      ...describeActions("List the user's Spotify devices, or move playback to one.", ACTIONS.devices),
      load: async () => (await import("./player.ts")).devices,
    }),
    tool("queue", {
      ...describeActions("See Spotify's queue, or add a track or an episode to it.", ACTIONS.queue),
      load: async () => (await import("./player.ts")).playQueue,
    }),
    tool("search", {
      description: "Search Spotify's catalog. The query may have filters, such as artist: and year:. " +
        "The other Spotify tools take the URIs that it gives, and also ids and open.spotify.com links.",
      effects: ["network"],
      aliases: { type: "types", q: "query" },
      load: async () => (await import("./catalog.ts")).search,
    }),
    tool("playlists", {
      ...describeActions(
        "List, read, create or change the user's Spotify playlists. A new one is private by default.",
        ACTIONS.playlists,
      ),
      aliases: { id: "playlist_id" },
      load: async () => (await import("./playlists.ts")).playlists,
    }),
    tool("albums", {
      description: "Get a Spotify album, or only its tracks.",
      effects: ["network"],
      aliases: { id: "album_id" },
      load: async () => (await import("./catalog.ts")).albums,
    }),
    tool("library", {
      ...describeActions("List, save or remove the user's liked Spotify tracks or saved albums.", ACTIONS.library),
      aliases: { ids: "uris", items: "uris" },
      load: async () => (await import("./catalog.ts")).library,
    }),
  ];
}
