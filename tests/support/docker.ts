import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import Docker from "dockerode";
import { eventually } from "./processes.ts";
import { findProgram } from "./programs.ts";
import { buildRootfs, CAN_BUILD_ROOTFS } from "./rootfs.ts";
import { scratchFolder } from "./runtime.ts";

const DOCKERD = findProgram("dockerd");

/** An engine of the tests' own needs root. */
export const HAS_DOCKER = Boolean(DOCKERD && CAN_BUILD_ROOTFS && Deno.uid() === 0);

export const IMAGE = "talaria-test:1";

/**
 * A real engine on a socket of its own, with no bridge, that has the busybox image. `terminal` is the section of the
 * config that uses it, and `bareExec` is what a warm call is measured against.
 */
export async function dockerEngine(...more) {
  await using stack = new AsyncDisposableStack();
  const folder = stack.use(await scratchFolder()).path;
  const at = (name) => join(folder, name);
  const host = `unix://${at("d.sock")}`;

  await Deno.writeTextFile(at("daemon.json"), await daemonSettings(at("key.json")));
  const args = [
    ...["--config-file", at("daemon.json"), "--host", host, "--pidfile", at("pid")],
    ...["--data-root", at("data"), "--exec-root", at("x"), "--containerd-namespace", `talaria-${Deno.pid}`],
    ...["--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false", "--bridge=none", ...more],
  ];
  const daemon = new Deno.Command(DOCKERD, { args, stdin: "null", stdout: "null", stderr: "piped" }).spawn();
  const log = new Response(daemon.stderr).text();
  stack.defer(() => daemon[Symbol.asyncDispose]().then(() => log));

  const docker = new Docker({ socketPath: at("d.sock"), host: undefined, protocol: "http" });
  let hasEnded = false;
  daemon.status.then(() => hasEnded = true);
  await eventually(() => hasEnded || docker.ping().catch(() => false), "the engine answers");
  if (hasEnded) throw new Error(`dockerd did not start:\n${await log}`);

  const containers = () => docker.listContainers({ all: true });
  const gone = () => eventually(async () => (await containers()).length === 0, "no container is left");

  async function removeContainers() {
    await Promise.allSettled((await containers()).map(({ Id }) => docker.getContainer(Id).remove({ force: true })));
    await gone();
  }

  async function addImage(name, tar, changes) {
    const [repo, tag] = name.split(":");
    await Array.fromAsync(await docker.importImage(Readable.from([tar]), { repo, tag, ...changes && { changes } }));
  }

  stack.defer(removeContainers);
  const root = await buildRootfs(at("rootfs"));
  const { stdout: tar } = await new Deno.Command("tar", { args: ["-C", root, "-cf", "-", "."] }).output();
  await addImage(IMAGE, tar);

  const owned = stack.move();
  return {
    docker,
    host,
    tar,
    addImage,
    containers,
    gone,
    removeContainers,
    volumes: async () => (await docker.listVolumes()).Volumes ?? [],
    terminal: (settings = {}) => ({ backend: "docker", docker: { host, image: IMAGE, ...settings } }),

    /** Runs a command with dockerode alone, as far as its exit status, in a container from `containers()`. */
    async bareExec({ Id }, command) {
      const options = { Cmd: ["bash", "-c", command], AttachStdout: true, AttachStderr: true };
      const exec = await docker.getContainer(Id).exec(options);

      await Array.fromAsync(await exec.start({}));
      return (await exec.inspect()).ExitCode;
    },
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

/** Engines before version 23 write a key to /etc unless they are told where, and later ones refuse to be told. */
async function daemonSettings(keyFile) {
  const { stdout } = await new Deno.Command(DOCKERD, { args: ["--version"] }).output();
  const major = Number(/\d+/.exec(new TextDecoder().decode(stdout))[0]);

  return JSON.stringify(major < 23 ? { "deprecated-key-path": keyFile } : {});
}

/** A registry on loopback that holds `tar` as the image `name`, and nothing else. */
export function imageRegistry(tar) {
  const digestOf = (bytes) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
  const architecture = Deno.build.arch === "aarch64" ? "arm64" : "amd64";

  // The padding makes it a layer that the engine does not have yet.
  const layer = Buffer.concat([tar, Buffer.alloc(1024)]);
  const rootfs = { type: "layers", diff_ids: [digestOf(layer)] };
  const config = Buffer.from(JSON.stringify({ architecture, os: "linux", config: { Env: ["FROM=registry"] }, rootfs }));
  const blobs = [config, gzipSync(layer, { level: 1 })];

  const type = (name) => `application/vnd.docker.${name}`;
  const describe = (name, bytes) => ({ mediaType: type(name), size: bytes.length, digest: digestOf(bytes) });
  const mediaType = type("distribution.manifest.v2+json");
  const manifest = JSON.stringify({
    schemaVersion: 2,
    mediaType,
    config: describe("container.image.v1+json", config),
    layers: [describe("image.rootfs.diff.tar.gzip", blobs[1])],
  });

  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
    const { pathname } = new URL(url);
    const blob = blobs.find((bytes) => pathname === `/v2/pulled/blobs/${digestOf(bytes)}`);

    if (blob || pathname === "/v2/") return new Response(blob);
    if (pathname.startsWith("/v2/pulled/manifests/")) {
      const headers = { "content-type": mediaType, "docker-content-digest": digestOf(manifest) };
      return new Response(manifest, { headers });
    }
    return Response.json({ errors: [{ code: "MANIFEST_UNKNOWN", message: "manifest unknown" }] }, { status: 404 });
  });

  const address = `127.0.0.1:${server.addr.port}`;
  return { address, name: `${address}/pulled:1`, [Symbol.asyncDispose]: () => server.shutdown() };
}
