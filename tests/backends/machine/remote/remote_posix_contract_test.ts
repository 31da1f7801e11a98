import { join } from "node:path";
import { startDaytona } from "../../../support/daytona.ts";
import { dockerEngine, HAS_DOCKER } from "../../../support/docker.ts";
import { canRunSandboxes, startModal } from "../../../support/modal.ts";
import { connectTo, NOBODY, sshMachine } from "../../../support/remote_posix.ts";
import { scratchFolder } from "../../../support/runtime.ts";
import { HAS_SSHD } from "../../../support/sshd.ts";
import { testPosix } from "../files/posix_contract.ts";

const IS_LINUX = Deno.build.os === "linux";

/** The hosted backends run the same helper, so this is only what depends on how its bytes travel. */
const TRANSPORT = /any bytes|lockRange/;

function fixture(stack, { posix, workspace }, localRoot) {
  const owned = stack.move();
  return { posix, root: workspace, localRoot, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}

testPosix("ssh with python3", () => sshMachine({ isUnprivileged: true }), { ignore: !IS_LINUX || !HAS_SSHD });

testPosix("ssh with GNU's programs and a python3 that fails", () => sshMachine({ python: "echo Too old; exit 1" }), {
  ignore: !IS_LINUX || !HAS_SSHD,
  lacks: ["lockRange"],
});

testPosix("docker with busybox", async () => {
  await using stack = new AsyncDisposableStack();
  const { path } = stack.use(await scratchFolder());
  await Deno.chown(path, NOBODY, NOBODY);

  const settings = { read_only: true, cap_drop: ["ALL"], user: `${NOBODY}:${NOBODY}`, binds: [`${path}:/workspace`] };
  const { docker } = stack.use(await dockerEngine()).terminal(settings);
  return fixture(stack, stack.use(await connectTo("docker", docker)), path);
}, { ignore: !HAS_DOCKER, lacks: ["lockFile", "lockRange", "renameOntoFolderLink", "nanoseconds"] });

testPosix("daytona", async () => {
  await using stack = new AsyncDisposableStack();
  const { url, key } = stack.use(startDaytona());
  return fixture(stack, stack.use(await connectTo("daytona", { api_url: url }, { env: { DAYTONA_API_KEY: key } })));
}, { ignore: !IS_LINUX, only: TRANSPORT });

testPosix("modal", async () => {
  await using stack = new AsyncDisposableStack();
  const modal = stack.use(await startModal());
  const connection = stack.use(await connectTo("modal", {}, { env: modal.env }));
  return fixture(stack, connection, join(modal.scratch, modal.volumes[0].id));
}, { ignore: !canRunSandboxes, only: TRANSPORT });
