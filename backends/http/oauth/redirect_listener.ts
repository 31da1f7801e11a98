import { untilAborted } from "../../../runtime/lib/async.ts";

const LOOPBACK = ["127.0.0.1", "[::1]", "localhost"];

/** Time for the last page to reach the browser, which may also hold connections that it never uses. */
const CLOSING_MS = 500;

export interface RedirectListener extends AsyncDisposable {
  /** The address as it was given, with the port that was picked if it had none. */
  redirectUri: string;
}

/**
 * Listens where a login sends the browser back to (RFC 8252), and hands each visit to `take`, which tells whether it is
 * the awaited one. Throws if the address is not plain HTTP on loopback, or its port cannot be had.
 */
export function listenForRedirect(redirectUri: string, take: (url: URL) => boolean): RedirectListener {
  const address = new URL(redirectUri);
  if (address.protocol !== "http:" || !LOOPBACK.includes(address.hostname)) {
    throw new Error("It is not an http:// address of this machine");
  }

  const hostname = address.hostname === "[::1]" ? "::1" : "127.0.0.1";
  const server = Deno.serve({ hostname, port: Number(address.port), onListen() {} }, (request) => {
    const url = new URL(request.url);

    if (url.pathname !== address.pathname) return page(404, "Not found.");
    if (!take(url)) return page(400, "This is not the login that Talaria is waiting for. Open its latest link.");
    return page(200, "Talaria has the answer. Close this tab, and go back to the terminal.");
  });

  const picked = new URL(address);
  picked.port = String(server.addr.port);

  return {
    // Servers compare it letter for letter with the one that was registered.
    redirectUri: picked.port === address.port ? redirectUri : picked.href,
    [Symbol.asyncDispose]: () => untilAborted(server.shutdown(), AbortSignal.abort(), CLOSING_MS).catch(() => {}),
  };
}

function page(status: number, text: string): Response {
  return new Response(text, { status, headers: { "cache-control": "no-store", connection: "close" } });
}
