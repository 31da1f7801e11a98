import { createHash, randomBytes } from "node:crypto";
import { untilAborted } from "../../../runtime/lib/async.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { sentence } from "../failure_text.ts";
import { type OAuthClient, type OAuthProvider, TokenEndpoint, type Tokens } from "./token_endpoint.ts";

export interface LoginPrompts {
  /** Tells the user where to go, and where the browser will be sent afterwards. */
  onUrl(prompt: { url: string; redirectUri: string }): void;
  /** Reports a problem that does not end the login. */
  onWarning(message: string): void;
  /** The lines that the user enters, for when the browser cannot reach this machine. */
  pasted: AsyncIterable<string>;
  timeoutSeconds: number;
  signal: AbortSignal;
}

interface PkceLogin extends LoginPrompts {
  client: OAuthClient;
  authorizeUrl: string;
  redirectUri: string;
  scope: string;
}

/** The authorization code flow with PKCE (RFC 7636). The code comes by the browser's redirect, or is pasted. */
export async function pkceLogin(provider: OAuthProvider, options: PkceLogin): Promise<Tokens> {
  const { client, authorizeUrl, scope, onUrl, onWarning, pasted, timeoutSeconds, signal } = options;
  const [state, verifier] = [randomBytes(16).toString("hex"), randomBytes(64).toString("base64url")];
  const answer = Promise.withResolvers<URLSearchParams>();

  function take({ searchParams }: URL): boolean {
    const isAwaited = searchParams.get("state") === state && (searchParams.has("code") || searchParams.has("error"));
    if (isAwaited) answer.resolve(searchParams);
    return isAwaited;
  }

  function listen() {
    try {
      return listenForRedirect(options.redirectUri, take);
    } catch (error) {
      onWarning(
        `Cannot listen at ${options.redirectUri}, so the address must be pasted. ${sentence(messageOf(error))}`,
      );
    }
  }

  await using listener = listen();
  const { redirectUri } = listener ?? options;

  async function readPasted(): Promise<void> {
    for await (const line of pasted) {
      const url = URL.parse(line);
      if (url && take(url)) return;
      if (line.trim()) {
        onWarning(`That is not this login's answer. Paste the whole address that starts ${redirectUri}?`);
      }
    }
    if (!listener) throw new ToolError("failed", `No address was pasted. ${provider.advice}`);
  }

  const query = new URLSearchParams({
    client_id: client.clientId,
    response_type: "code",
    redirect_uri: redirectUri,
    scope,
    state,
    code_challenge_method: "S256",
    code_challenge: createHash("sha256").update(verifier).digest("base64url"),
  });
  onUrl({ url: `${authorizeUrl}?${query}`, redirectUri });
  readPasted().catch((error) => listener ? onWarning(messageOf(error)) : answer.reject(error));

  const timeout = new ToolError(
    "timeout",
    `${provider.title} sent no answer in ${timeoutSeconds} s. ${provider.advice}`,
  );
  const timer = setTimeout(() => answer.reject(timeout), timeoutSeconds * 1000);
  const code = codeIn(await untilAborted(answer.promise, signal).finally(() => clearTimeout(timer)), provider);

  const grant = { grant_type: "authorization_code", code, redirect_uri: redirectUri, code_verifier: verifier };
  return await new TokenEndpoint(provider, client).grant(grant, signal);
}

function codeIn(answer: URLSearchParams, { title }: OAuthProvider): string {
  const error = answer.get("error");
  if (error === null) return answer.get("code") ?? "";

  if (error === "access_denied") throw new ToolError("denied", `The login was declined at ${title}.`);
  throw new ToolError("failed", `${title} refused the login: ${sentence(error.replace(/\p{C}/gu, " "))}`);
}

const LOOPBACK = ["127.0.0.1", "[::1]", "localhost"];

/** How long closing waits for the last page to be sent. A browser may hold idle connections for much longer. */
const CLOSING_MS = 500;

interface RedirectListener extends AsyncDisposable {
  /** The address as it was given, with the port that was picked if it had none. */
  redirectUri: string;
}

/**
 * Listens at a login's redirect URI (RFC 8252). It passes each request's URL to `take`, which returns whether that is
 * the expected redirect. Throws if the URI is not plain HTTP on loopback, or if its port is not free.
 */
function listenForRedirect(redirectUri: string, take: (url: URL) => boolean): RedirectListener {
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
