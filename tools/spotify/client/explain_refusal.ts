import { z } from "zod";
import { sentence } from "../../../backends/http/failure_text.ts";
import { ServiceError } from "../../../backends/http/hosted_service.ts";
import { LOGIN_ADVICE } from "./spotify_account.ts";

const errorBody = z.object({ error: z.object({ message: z.string().catch(""), reason: z.string().catch("") }) });

/** Spotify's 403 is seldom about the token, so to advise another login would mostly be wrong. */
export function explainRefusal(refusal: ServiceError, path: string): ServiceError {
  const { status, body } = refusal;
  const { message = "", reason = "" } = errorBody.safeParse(body).data?.error ?? {};
  const said = refusal.message.replace(LOGIN_ADVICE, "").trim();
  const as = (code: ServiceError["code"], text: string) => new ServiceError(code, text, status, body);

  if (reason === "QUOTA_EXCEEDED") {
    return as("limit_exceeded", `The Spotify app's quota is used up. ${refusal.message}`);
  }
  if (status === 404 && path.startsWith("/playlists/")) {
    return as("not_found", `${said} Check the id. Playlists that Spotify itself makes are closed to personal apps.`);
  }
  if (status !== 403 || /scope/i.test(message)) return refusal;

  if (reason === "PREMIUM_REQUIRED") {
    return as("unavailable", "Controlling playback needs Spotify Premium, which this account does not have.");
  }
  if (/premium|registered/i.test(said)) {
    return as("unavailable", `${said} The app's owner needs Premium, and must list its users in Spotify's dashboard.`);
  }
  if (path.startsWith("/me/player")) return as("failed", `The player cannot do that now: ${sentence(message || said)}`);
  if (path.startsWith("/playlists/")) return as("denied", `${said} The playlist may be someone else's.`);
  return as("denied", `${said} Check that the app lists this user in Spotify's dashboard.`);
}
