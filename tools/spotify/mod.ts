import type { z } from "zod";
import { type AccountNeeds, LOGIN_ADVICE, SpotifyAccount } from "../../backends/spotify/spotify_account.ts";
import type { SpotifyApi } from "../../backends/spotify/spotify_api.ts";
import type { Tool } from "../../runtime/tool.ts";
import { type Arguments, type Inputs, inputSchemas } from "./input_schemas.ts";
import { outputSchemas } from "./result_schemas.ts";

const READING = ["get_state", "get_currently_playing", "recently_played", "list", "get"];

interface Definition<Name extends keyof Inputs> extends Pick<Tool, "description" | "aliases"> {
  onlyReads?: boolean;
  load(): Promise<(api: SpotifyApi, args: Arguments<Name>) => Promise<unknown>>;
}

/** The `spotify` toolset. */
export function spotifyTools(needs: AccountNeeds): Tool[] {
  const account = new SpotifyAccount(needs);

  // The schemas take milliseconds to build, and most runtimes never look at them.
  let inputs: Inputs | undefined;
  let outputs: ReturnType<typeof outputSchemas> | undefined;

  function tool<Name extends keyof Inputs>(name: Name, { onlyReads, load, ...about }: Definition<Name>): Tool {
    return {
      name: `spotify_${name}`,
      ...about,
      effects: onlyReads ? ["network"] : ["network", "write"],
      isPartlySafe: true,

      get input(): z.ZodType {
        return (inputs ??= inputSchemas())[name];
      },

      get output() {
        return (outputs ??= outputSchemas())[name];
      },

      get unavailable() {
        return account.login.isLoggedIn ? undefined : `You are not logged in to Spotify. ${LOGIN_ADVICE}`;
      },

      intent: ({ action }: { action: string }) => READING.includes(action) ? { effects: ["network"] } : {},

      async run(args: Arguments<Name>, { signal }) {
        const [{ SpotifyApi }, act] = await Promise.all([import("../../backends/spotify/spotify_api.ts"), load()]);
        return await act(new SpotifyApi(account, signal), args);
      },
    };
  }

  return [
    tool("playback", {
      description: "See or control what Spotify is playing, or list what it played lately.",
      load: async () => (await import("./playback.ts")).playback,
    }),
    tool("devices", {
      description: "List the user's Spotify devices, or move playback to one.",
      load: async () => (await import("./devices.ts")).devices,
    }),
    tool("queue", {
      description: "See Spotify's queue, or add a track or an episode to it.",
      load: async () => (await import("./play_queue.ts")).playQueue,
    }),
    tool("search", {
      description: "Search Spotify's catalog. The query may have filters, such as artist: and year:. " +
        "The other Spotify tools take the URIs that it gives, and also ids and open.spotify.com links.",
      onlyReads: true,
      aliases: { type: "types", q: "query" },
      load: async () => (await import("./search.ts")).search,
    }),
    tool("playlists", {
      description: "List, read, create or change the user's Spotify playlists. A new one is private by default.",
      aliases: { id: "playlist_id" },
      load: async () => (await import("./playlists.ts")).playlists,
    }),
    tool("albums", {
      description: "Get a Spotify album, or only its tracks.",
      onlyReads: true,
      aliases: { id: "album_id" },
      load: async () => (await import("./albums.ts")).albums,
    }),
    tool("library", {
      description: "List, save or remove the user's liked Spotify tracks or saved albums.",
      aliases: { ids: "uris", items: "uris" },
      load: async () => (await import("./library.ts")).library,
    }),
  ];
}
