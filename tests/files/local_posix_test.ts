import { localPosix } from "../../backends/machine/files/posix/local_posix.ts";
import { testPosix } from "../backends/machine/files/posix_contract.ts";
import { scratchFolder } from "../support/runtime.ts";
import { HAS_PYTHON } from "./support.ts";

/** The contract expects promises, as a remote machine gives. */
const posix = Object.fromEntries(
  Object.entries(localPosix).map(([name, call]) => [name, (...args) => Promise.try(call, ...args)]),
);

testPosix("this machine", async () => {
  const folder = await scratchFolder();
  return { ...folder, posix, root: folder.path };
}, { ignore: !HAS_PYTHON || Deno.build.os !== "linux" });
