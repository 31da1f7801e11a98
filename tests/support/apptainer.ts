import { hash } from "node:crypto";
import { findProgram } from "./programs.ts";
import { buildRootfs, CAN_BUILD_ROOTFS } from "./rootfs.ts";
import { scratchFolder } from "./runtime.ts";

const APPTAINER = findProgram("apptainer");
export const CAN_RUN_APPTAINER = APPTAINER !== undefined && CAN_BUILD_ROOTFS;

async function run(program, args, env) {
  const { success, stdout, stderr } = await new Deno.Command(program, { args, env }).output();
  if (!success) throw new Error(`${program} ${args.join(" ")} failed: ${new TextDecoder().decode(stderr)}`);
  return stdout;
}

/** Real Apptainer, with a cache and a list of instances of its own, and the busybox image as a SIF file. */
export async function testApptainer() {
  await using stack = new AsyncDisposableStack();
  const { path } = stack.use(await scratchFolder({ "own/.keep": "" }));
  const variables = { APPTAINER_CONFIGDIR: `${path}/own`, APPTAINER_CACHEDIR: `${path}/own` };
  const apptainer = (...args) => run(APPTAINER, ["--silent", ...args], variables);

  async function instances() {
    return JSON.parse(new TextDecoder().decode(await apptainer("instance", "list", "--json"))).instances;
  }

  async function killInstances() {
    for (const { pid } of await instances()) Deno.kill(pid, "SIGKILL");
  }

  const rootfs = await buildRootfs(`${path}/rootfs`);
  const image = `${path}/test.sif`;
  await apptainer("build", image, rootfs);

  stack.defer(killInstances);
  const owned = stack.move();
  return {
    path,
    rootfs,
    image,
    apptainer,
    instances,
    killInstances,
    /** Lines for `.env`. */
    env: Object.entries(variables).map(([name, value]) => `${name}=${value}\n`).join(""),
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

/** A registry on loopback, whose one image is `rootfs`. Apptainer needs APPTAINER_NO_HTTPS for it. */
export async function testRegistry(rootfs) {
  const served = new Map([["/v2/", { bytes: "{}", mediaType: "application/json" }]]);

  function add(type, bytes, path) {
    const [digest, mediaType] = [`sha256:${hash("sha256", bytes)}`, `application/vnd.oci.image.${type}`];
    served.set(`/v2/test/${path ?? `blobs/${digest}`}`, { bytes, mediaType });
    if (path) served.set(`/v2/test/manifests/${digest}`, { bytes, mediaType });
    return { mediaType, digest, size: bytes.length };
  }

  const layer = add("layer.v1.tar", await run("tar", ["-C", rootfs, "-cf", "-", "."]));
  const description = {
    os: "linux",
    architecture: Deno.build.arch === "aarch64" ? "arm64" : "amd64",
    config: { Env: ["FROM_IMAGE=registry"] },
    rootfs: { type: "layers", diff_ids: [layer.digest] },
  };
  const config = add("config.v1+json", JSON.stringify(description));
  add("manifest.v1+json", JSON.stringify({ schemaVersion: 2, config, layers: [layer] }), "manifests/1");

  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    const found = served.get(new URL(request.url).pathname);
    if (!found) return new Response(null, { status: 404 });
    return new Response(found.bytes, { headers: { "content-type": found.mediaType } });
  });
  return { image: `127.0.0.1:${server.addr.port}/test:1`, [Symbol.asyncDispose]: () => server.shutdown() };
}
