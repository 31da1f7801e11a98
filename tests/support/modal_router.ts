import { requireThat } from "./modal_sdk.ts";

const PIPE = 1;

/** gRPC's default limit on a message. */
const MAX_WRITE_BYTES = 4 * 1024 * 1024;

/** The TaskCommandRouter service, through which the SDK runs commands. `faults` lets a test break a call once. */
export function commandRouter(sandboxes, faults) {
  function taskOf({ taskId }, { metadata }) {
    const sandbox = sandboxes.find((each) => each.taskId === taskId);
    requireThat(sandbox, "NOT_FOUND", "No such task");
    requireThat(metadata.get("authorization") === `Bearer ${sandbox.jwt}`, "UNAUTHENTICATED", "Invalid JWT");
    requireThat(!sandbox.result, "NOT_FOUND", "The task has finished");
    return sandbox;
  }

  function execOf(request, context) {
    const exec = taskOf(request, context).execs.get(request.execId);
    requireThat(exec, "NOT_FOUND", "No such exec");
    return exec;
  }

  return {
    taskExecStart(request, context) {
      const sandbox = taskOf(request, context);
      requireThat(request.execId && request.commandArgs.length > 0, "INVALID_ARGUMENT", "Missing exec ID or command");
      requireThat(!request.ptyInfo, "UNIMPLEMENTED", "The mock has no terminals");

      const piped = [request.stdoutConfig === PIPE, request.stderrConfig === PIPE];
      if (!sandbox.execs.has(request.execId)) sandbox.start(request.execId, request.commandArgs, piped);

      requireThat(!faults.delete("start"), "UNAVAILABLE", "Connection reset");
      return {};
    },

    async taskExecStdinWrite({ offset, data, eof, ...request }, context) {
      const exec = execOf(request, context);
      requireThat(data.length <= MAX_WRITE_BYTES, "RESOURCE_EXHAUSTED", "Message too large");
      requireThat(offset <= exec.written, "OUT_OF_RANGE", `Offset ${offset} is past ${exec.written}`);
      requireThat(!eof || offset + data.length >= exec.written, "OUT_OF_RANGE", "End of input before what was written");

      const fresh = data.subarray(exec.written - offset);
      if (fresh.length > 0) {
        requireThat(!exec.isEnded, "FAILED_PRECONDITION", "Input is closed");
        exec.written += fresh.length;
        const error = await new Promise((resolve) => exec.stdin.write(fresh, resolve));
        requireThat(!error, "FAILED_PRECONDITION", "The process no longer reads its input");
      }

      if (eof && !exec.isEnded) exec.stdin.end();
      exec.isEnded ||= eof;

      requireThat(!faults.delete("write"), "UNAVAILABLE", "Connection reset");
      return {};
    },

    async *taskExecStdioRead(request, context) {
      const output = execOf(request, context).outputs[request.fileDescriptor];
      requireThat(output, "FAILED_PRECONDITION", "The stream is not piped");
      requireThat(request.offset <= output.length, "OUT_OF_RANGE", `Offset ${request.offset} is past ${output.length}`);

      for await (const data of output.from(request.offset, context.signal)) {
        yield { data };
        requireThat(!faults.delete("read"), "UNAVAILABLE", "Connection reset");
      }

      // A stream that ended with its sandbox is broken rather than complete.
      taskOf(request, context);
    },
  };
}
