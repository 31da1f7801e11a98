/** What is built on a provider, held to the local backends' own contracts, with this machine as the provider. */

import { RemoteConnection } from "../../../../backends/machine/remote/connection.ts";
import { remoteFiles } from "../../../../backends/machine/remote/remote_files.ts";
import { buildRootfs, CAN_BUILD_ROOTFS } from "../../../support/rootfs.ts";
import { scratchFolder } from "../../../support/runtime.ts";
import { testFileBackend } from "../files/file_backend_contract.ts";
import { terminalContract } from "../terminal_contract.ts";

function connectionTo({ PATH = Deno.env.get("PATH"), isMetered = false } = {}) {
  const children = [];

  function exec(script) {
    const streams = { stdin: "piped", stdout: "piped", stderr: "piped" };
    const env = { PATH, HOME: "/nowhere" };
    const child = new Deno.Command("bash", { args: ["-c", script], env, clearEnv: true, detached: true, ...streams })
      .spawn();
    children.push(child.status);

    const closing = new AbortController();
    const ending = (stream) => {
      const { readable, writable } = new TransformStream();
      stream.pipeTo(writable, { signal: closing.signal, preventAbort: true }).catch(() => writable.close()).catch(
        () => {},
      );
      return readable;
    };
    return {
      stdin: child.stdin,
      stdout: ending(child.stdout),
      stderr: ending(child.stderr),
      close: async () => closing.abort(await null),
    };
  }

  return new RemoteConnection({ folder: "/", isMetered, exec, [Symbol.asyncDispose]: () => Promise.all(children) }, {
    PASSED: "yes",
  });
}

for (const isMetered of [false, true]) {
  terminalContract(isMetered ? "a metered remote" : "a remote", () => {
    const connection = connectionTo({ isMetered });
    const backend = {
      home: "/nowhere",
      start: (script, how) => connection.start(script, how),
    };
    return { backend, [Symbol.asyncDispose]: () => connection[Symbol.asyncDispose]() };
  });
}

function filesOver(connection) {
  return { ...remoteFiles(connection), [Symbol.asyncDispose]: () => connection[Symbol.asyncDispose]() };
}

let rootfs;
Deno.test.beforeAll(async () => {
  rootfs = await scratchFolder();
  if (CAN_BUILD_ROOTFS) await buildRootfs(rootfs.path);
});
Deno.test.afterAll(() => rootfs[Symbol.asyncDispose]());

testFileBackend("GNU's programs on a remote:", () => filesOver(connectionTo()));
testFileBackend("busybox on a remote:", () => filesOver(connectionTo({ PATH: `${rootfs.path}/bin` })), {
  ignore: !CAN_BUILD_ROOTFS,
});
