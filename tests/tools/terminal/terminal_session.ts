import { testRuntime } from "../../support/runtime.ts";

/** A test runtime with `sh(cmd, args)` for a terminal call's result, and `out` for its stdout. It approves all. */
export async function terminalSession(options = {}) {
  const t = await testRuntime({ files: { "a/file": "", "b/file": "" }, approve: () => "once", ...options });
  const sh = (cmd, args = {}, callOptions = {}) => t.call("terminal", { cmd, ...args }, callOptions);

  return { ...t, sh, out: async (cmd, args) => (await sh(cmd, args)).stdout };
}

export function result(stdout, stderr = "", exit_code = 0) {
  return { stdout, stderr, exit_code, truncated: false };
}
