import { defineTool, z } from "../../mod.ts";

export function simpleTool(name, run, effects = []) {
  return defineTool({ name, description: `The test tool ${name}.`, effects, input: z.looseObject({}), run });
}

export const echo = simpleTool("echo", (args) => args);

export const fail = simpleTool("fail", ({ message = "it broke" }) => {
  throw new Error(message);
});

export const slow = simpleTool("slow", ({ ms, ...rest }, { signal }) =>
  new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(rest), ms);
    signal.addEventListener("abort", () => {
      clearTimeout(timer);
      reject(signal.reason);
    });
  }));

/** A tool that never answers. Its promises say when it was called, and when that call was cancelled. */
export function hangingTool() {
  const called = Promise.withResolvers();
  const cancelled = Promise.withResolvers();

  const tool = simpleTool("hang", (_args, { signal }) => {
    called.resolve();
    signal.addEventListener("abort", cancelled.resolve);
    return cancelled.promise.then(() => Promise.reject(signal.reason));
  });
  return { tool, called: called.promise, cancelled: cancelled.promise };
}

/** A tool that answers only in groups of `size` calls at once, so calls that do not overlap never finish. */
export function barrierTool(size) {
  const seen = { present: 0, most: 0 };
  let group = [];

  const tool = simpleTool("meet", async (args) => {
    seen.most = Math.max(seen.most, ++seen.present);

    await new Promise((resolve) => {
      group.push(resolve);
      if (group.length < size) return;
      group.reverse().forEach((leave) => setTimeout(leave, 0));
      group = [];
    });
    seen.present--;
    return args;
  });
  return { tool, seen };
}
