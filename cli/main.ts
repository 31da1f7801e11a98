import "./head_start.ts";

// Deno loads every static import before it runs any, which would leave the head start with nothing to overlap.
const { runCommandLine } = await import("./run_command_line.ts").catch(explainFailedFetch);
Deno.exit(await runCommandLine(Deno.args));

/** Deno itself fetches the package that parses the command line, and would report a failure with a stack trace. */
function explainFailedFetch(error: Error): never {
  if (!/npm package/.test(error.message)) throw error;

  const cause = error.message.split("\n").filter((line) => /\S/.test(line) && !/^\s+at |^Caused by/.test(line));
  console.error(
    `error: Talaria's packages could not be fetched: ${cause.at(-1)!.replace(/^\s*\d+: /, "")}. ` +
      "Check the network, the npm registry's settings and that Deno's cache can be written, then try again.",
  );
  Deno.exit(1);
}
