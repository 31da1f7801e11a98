import "./head_start.ts";

// Deno loads every static import before it runs any, which would leave the head start with nothing to overlap.
const { runCommandLine } = await import("./run_command_line.ts");
Deno.exit(await runCommandLine(Deno.args));
