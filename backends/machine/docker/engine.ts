// @ts-types="@types/dockerode"
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Docker from "dockerode";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";

export type { Docker };

export interface Engine {
  readonly docker: Docker;
  /** Turns whatever a request threw into an error with a hint. */
  failure(thrown: unknown): ToolError;
}

const TLS_PORT = 2376;
const PLAIN_PORT = 2375;

/** dockerode fills whatever is not named from this process's variables, which may describe another engine. */
const NOTHING_INHERITED = { host: undefined, ca: undefined, cert: undefined, key: undefined, timeout: undefined };

/** A client of the engine at `host`, or of the one that Docker's variables name. It connects at each request. */
export function engineAt(host: string | undefined, env: Environment): Engine {
  const address = host || env.DOCKER_HOST || `unix://${defaultSocket(env)}`;
  const shown = address.replace(/[^/]*@/, "");

  function failure(thrown: unknown): ToolError {
    if (thrown instanceof ToolError) return thrown;

    const message = statusOf(thrown) === undefined
      ? `Cannot reach the Docker engine at ${shown}: ${reasonOf(thrown)}. ` +
        "Start it, or set terminal.docker.host or DOCKER_HOST to one that runs and that you may use."
      : `The Docker engine at ${shown} refused: ${reasonOf(thrown)}. Check the settings under terminal.docker.`;
    return new ToolError("unavailable", message, { cause: thrown });
  }

  try {
    return { docker: new Docker({ ...NOTHING_INHERITED, ...optionsFor(address, env) }), failure };
  } catch (error) {
    throw failure(error);
  }
}

/** The HTTP status with which the engine refused. `undefined` if it gave no answer. */
export function statusOf(thrown: unknown): number | undefined {
  return (thrown as { statusCode?: number } | undefined)?.statusCode;
}

/** Whether a container has ended, is ending, or is being made by someone else. */
export function isTransient(thrown: unknown): boolean {
  const status = statusOf(thrown) ?? 0;
  return status === 409 || (status >= 400 && /^no such (container|exec)|not running|removal/i.test(reasonOf(thrown)));
}

/** The engine's own message, without dockerode's guess at what the status means. */
export function reasonOf(thrown: unknown): string {
  return messageOf(thrown).replace(/^\(HTTP code \d+\) .*? - /, "").replace(/[.\s]+$/, "");
}

function optionsFor(address: string, env: Environment): Docker.DockerOptions {
  if (address.startsWith("unix://")) return { protocol: "http", socketPath: address.slice("unix://".length) || "/" };

  // dockerode's own ssh transport accepts any host key, so it is not offered.
  const url = URL.parse(address.includes("://") ? address.replace(/^https?:/, "tcp:") : `tcp://${address}`);
  if (url?.protocol !== "tcp:" || !url.hostname) {
    throw new ToolError(
      "unavailable",
      "The Docker engine's address must be unix:///path or tcp://host:port. Set terminal.docker.host to one. " +
        "To reach an engine over ssh, forward its socket with ssh -L.",
    );
  }

  const isSecure = Boolean(env.DOCKER_TLS_VERIFY || env.DOCKER_TLS) || address.startsWith("https:") ||
    Number(url.port) === TLS_PORT;
  if (!isSecure) return { protocol: "http", host: url.hostname, port: url.port || PLAIN_PORT };

  return { protocol: "https", host: url.hostname, port: url.port || TLS_PORT, ...certificates(env) };
}

function certificates(env: Environment): Pick<Docker.DockerOptions, "ca" | "cert" | "key"> {
  const folder = env.DOCKER_CERT_PATH || join(env.HOME ?? "/", ".docker");
  const [ca, cert, key] = ["ca.pem", "cert.pem", "key.pem"].map((name) => {
    const path = join(folder, name);
    return existsSync(path) ? readFileSync(path, "utf8") : undefined;
  });

  if (env.DOCKER_CERT_PATH && !ca && !cert) {
    throw new ToolError("unavailable", `Set DOCKER_CERT_PATH to a folder with ca.pem, cert.pem and key.pem in it.`);
  }
  return { ca, cert, key };
}

/** Docker Desktop and rootless engines listen in the user's own folders. */
function defaultSocket({ HOME, XDG_RUNTIME_DIR }: Environment): string {
  const own = [HOME && join(HOME, ".docker/run/docker.sock"), XDG_RUNTIME_DIR && join(XDG_RUNTIME_DIR, "docker.sock")];
  return own.find((path) => path && existsSync(path)) ?? "/var/run/docker.sock";
}
