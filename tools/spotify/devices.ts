import { z } from "zod";
import { ServiceError } from "../../backends/http/hosted_service.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { SpotifyApi } from "./client/spotify_api.ts";
import type { Arguments } from "./input_schemas.ts";
import { spotifyObjects } from "./result_schemas.ts";

const { device } = spotifyObjects();

export async function devices(api: SpotifyApi, args: Arguments<"devices">) {
  const { action, play } = args;
  if (action === "list") return await listDevices(api);

  await commandPlayer(api, "PUT", "/me/player", { json: { device_ids: [args.device_id], play } });
  return { success: true, action };
}

/** If there is no device to obey the command, the error names those that could. */
export async function commandPlayer(api: SpotifyApi, ...command: Parameters<SpotifyApi["command"]>): Promise<void> {
  try {
    await api.command(...command);
  } catch (error) {
    if (!(error instanceof ServiceError && error.status === 404 && /device/i.test(error.message))) throw error;

    const { devices } = await listDevices(api).catch(() => Promise.reject(error));
    const choices = devices.filter(({ id, is_restricted }) => id && !is_restricted)
      .map(({ id, name }) => `${id} (${name})`);

    const hint = choices.length > 0
      ? `Give one of these as device_id: ${choices.join(", ")}.`
      : "Ask the user to open Spotify on a phone, a computer or a speaker.";
    throw new ToolError("not_found", `${error.message} ${hint}`);
  }
}

function listDevices(api: SpotifyApi) {
  return api.get("/me/player/devices", {}, z.object({ devices: z.array(device) }));
}
