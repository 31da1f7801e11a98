import { ToolError } from "../../lib/errors.ts";
import { MIB } from "../../lib/limits.ts";
import type { ScriptHost } from "../../sandbox/run_channel.ts";
import { type Placement, runInSandbox } from "../engines.ts";
import type { RunRequest } from "../recording.ts";
import type { Run } from "../run.ts";
import type { MovedSession } from "./native_engine.ts";

const EXPORT = '__import__("talaria_session_export").export()';

/** As in `talaria_session_export.py`. */
const MAX_BYTES = 512 * MIB;

const MOVING = { code: "unavailable", message: "The session is moving between engines." };

/** Has a session's sandbox pickle its variables, for the native engine. The sandbox keeps them too. */
export async function exportSession(run: Run, request: RunRequest, placement: Placement): Promise<MovedSession> {
  const pickles: Uint8Array[] = [];
  let bytes = 0;

  // Nothing that this script does is a part of the run.
  const host: ScriptHost = {
    print(stream, chunk) {
      if (stream === "stderr") return;
      if ((bytes += chunk.length) > MAX_BYTES) throw new Error("the session's variables are too large");
      pickles.push(chunk);
    },
    call: () => Promise.resolve({ ok: false, body: JSON.stringify({ error: MOVING }) }),
    recordClock() {},
    attachFiles: () => run.host.attachFiles(),
    commit: () => run.host.commit(),
    readPackage: () => Promise.reject(new Error(MOVING.message)),
    display: () => JSON.stringify(MOVING),
    hasFired: () => false,
    deliver: (_id, send) => send(),
  };

  const script = { language: request.script.language, code: EXPORT };
  const { result, error, error_code } = await runInSandbox(run, { ...request, script }, { ...placement, host });
  run.host.attachFiles = () => {};
  if (typeof result === "string") return { manifest: result, pickles };

  throw new ToolError(
    error_code ?? "failed",
    "The script did not run, because its session could not be moved to the native engine. Save what you need to " +
      `files, and use another session.\n${error ?? ""}`,
  );
}
