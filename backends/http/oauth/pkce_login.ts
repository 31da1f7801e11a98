import { createHash, randomBytes } from "node:crypto";
import { untilAborted } from "../../../runtime/lib/async.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { sentence } from "../failure_text.ts";
import type { OAuthClient, OAuthProvider } from "./login.ts";
import { listenForRedirect } from "./redirect_listener.ts";
import { TokenEndpoint, type Tokens } from "./token_endpoint.ts";

/** The user's side of a login. */
export interface LoginDialogue {
  /** Tells the user where to go, and where the browser will be sent afterwards. */
  onUrl(prompt: { url: string; redirectUri: string }): void;
  /** Something has gone wrong that the login can outlast. */
  onHitch(message: string): void;
  /** The lines that the user enters, for when the browser cannot reach this machine. */
  pasted: AsyncIterable<string>;
  timeoutSeconds: number;
  signal: AbortSignal;
}

interface PkceLogin extends LoginDialogue {
  client: OAuthClient;
  authorizeUrl: string;
  redirectUri: string;
  scope: string;
}

/** The authorization code flow with PKCE (RFC 7636). The code comes by the browser's redirect, or is pasted. */
export async function pkceLogin(provider: OAuthProvider, options: PkceLogin): Promise<Tokens> {
  const { client, authorizeUrl, scope, onUrl, onHitch, pasted, timeoutSeconds, signal } = options;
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
      onHitch(`Cannot listen at ${options.redirectUri}, so the address must be pasted. ${sentence(messageOf(error))}`);
    }
  }

  await using listener = listen();
  const { redirectUri } = listener ?? options;

  async function readPasted(): Promise<void> {
    for await (const line of pasted) {
      const url = URL.parse(line);
      if (url && take(url)) return;
      if (line.trim()) onHitch(`That is not this login's answer. Paste the whole address that starts ${redirectUri}?`);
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
  readPasted().catch((error) => listener ? onHitch(messageOf(error)) : answer.reject(error));

  const late = new ToolError("timeout", `${provider.title} sent no answer in ${timeoutSeconds} s. ${provider.advice}`);
  const timer = setTimeout(() => answer.reject(late), timeoutSeconds * 1000);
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
