/** Runs two scripts on a machine that refuses the `seccomp` call, as some containers do. */

import { compileFilter, Errno } from "../../../runtime/process/seccomp.ts";
import { installFilter } from "../../../runtime/sandbox/guest/process/kernel_limits.ts";
import { Libc } from "../../../runtime/sandbox/guest/process/libc.ts";
import { testRuntime } from "../../support/runtime.ts";

installFilter(new Libc(), compileFilter([{ call: "seccomp", action: { errno: Errno.ENOSYS } }], "allow"));

await using t = await testRuntime();
const run = async () => (await t.js("const found = typeof left; globalThis.left = 1; found")).result;

const results = [await run(), await run()];
console.log(JSON.stringify({ results, warnings: t.notices.map(({ message }) => message) }));
