import { createHash } from "node:crypto";
import { randomId } from "./messages.ts";

/** The same in every copy of the browser, so it is nobody's secret. */
const CLIENT_TOKEN = "6A5AA1D4EAFF4E9FB37E23D68491D6F4";
const BROWSER_VERSION = "143.0.3650.75";

const SECONDS_FROM_1601_TO_1970 = 11_644_473_600;
const PROOF_LASTS_SECONDS = 300;

/** The address and headers with which Edge itself would connect at the time `now`, in milliseconds. */
export function handshake(baseUrl: string, now: number): { url: URL; headers: Record<string, string> } {
  const seconds = Math.floor(now / 1000) + SECONDS_FROM_1601_TO_1970;
  const windowsTicks = BigInt(seconds - seconds % PROOF_LASTS_SECONDS) * 10_000_000n;

  const url = new URL(`${baseUrl.replace(/^http/, "ws").replace(/\/+$/, "")}/edge/v1`);
  url.search = new URLSearchParams({
    TrustedClientToken: CLIENT_TOKEN,
    ConnectionId: randomId(),
    "Sec-MS-GEC": createHash("sha256").update(`${windowsTicks}${CLIENT_TOKEN}`).digest("hex").toUpperCase(),
    "Sec-MS-GEC-Version": `1-${BROWSER_VERSION}`,
  }).toString();

  const version = `${parseInt(BROWSER_VERSION)}.0.0.0`;
  const headers = {
    "User-Agent": "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) " +
      `Chrome/${version} Safari/537.36 Edg/${version}`,
    "Accept-Language": "en-US,en;q=0.9",
    "Cache-Control": "no-cache",
    Pragma: "no-cache",
    Origin: "chrome-extension://jdiccldimpdaibmpdkjnbmckianbfold",
    Cookie: `muid=${randomId().toUpperCase()};`,
  };
  return { url, headers };
}
