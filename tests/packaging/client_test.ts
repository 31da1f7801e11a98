/** The client as a user gets it. npm skips the package's own Deno here; `from_scratch.ts` installs that too. */

import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { packageFile } from "../../runtime/process/deno_command.ts";
import { findProgram } from "../support/programs.ts";
import { scratchFolder, SHARED_CACHE } from "../support/runtime.ts";
import { suite } from "../support/suite.ts";
import { outputOf, PROJECT } from "./new_user.ts";

const PROGRAM = Deno.readTextFileSync(join(PROJECT, "examples", "own_tools.js"));

const TYPED = `
import { type Run, Talaria, TalariaError, ToolError } from "talaria";
import { z } from "zod";

await using talaria: Talaria = await Talaria.start({ toolsets: ["file"] });
await using workspace = await talaria.workspaces.create();

const run: Run = await talaria.execute({
  code: "1",
  workspace,
  approve: ({ catastrophic }) => catastrophic ? "deny" : "once",
  tools: {
    plain: ({ n }, { signal }) => signal.aborted || n,
    declared: async ({ n }: { n: number }) => n,
    bare: { inputSchema: { type: "object" }, execute: ({ anything }) => anything },
    typed: {
      inputSchema: z.object({ item: z.string() }),
      execute({ item }) {
        // @ts-expect-error: The input has the schema's type.
        item.toFixed();
        throw new ToolError("not_found", item.toUpperCase());
      },
    },
  },
});

// @ts-expect-error: The types are real ones.
run.nothing;
// @ts-expect-error: A run needs its code.
await talaria.execute({}).catch((error) => error instanceof TalariaError && error.runId);
`;

let app;
const run = (program, ...args) =>
  outputOf(
    new Deno.Command(program, {
      args,
      cwd: app.path,
      env: { TALARIA_HOME: join(app.path, "home"), PATH: `${dirname(Deno.execPath())}:${Deno.env.get("PATH")}` },
    }),
  );

const test = suite("the packed client, installed in a project", async () => {
  app = await scratchFolder({
    "package.json": '{ "type": "module" }',
    "home/config.yaml": `sandbox: { cache_dir: ${JSON.stringify(SHARED_CACHE)} }`,
    "main.js": PROGRAM,
    "unclosed.js": PROGRAM.replace("await talaria.close();", ""),
    "typed.ts": TYPED,
  });

  const tarball = (await run("npm", "pack", "--loglevel=error", PROJECT)).trim();
  await run("npm", "install", "--offline", "--omit=optional", "--no-audit", "--ignore-scripts", tarball);
  await Deno.symlink(dirname(packageFile("zod")), join(app.path, "node_modules", "zod"));
  return app;
});

// A program that does not close its server ends all the same.
for (const command of [["node", "main.js"], ["bun", "unclosed.js"], ["deno", "run", "-A", "unclosed.js"]]) {
  test(`${command[0]} runs a script that calls the program's own function`, async () => {
    assert.equal(await run(...command), "11\n");
  }, { ignore: command[0] === "bun" && !findProgram("bun") });
}

test("node does not wait for a server that was not closed, and can require the package", async () => {
  const program = 'require("talaria").Talaria.start().then(({ url }) => console.log(url))';
  assert.match(await run("node", "--input-type=commonjs", "-e", program), /^http:\/\/127\.0\.0\.1:\d+\n$/);
});

test("TypeScript finds its types", async () => {
  const flags = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2022"];
  assert.equal(await run("tsc", ...flags, "typed.ts"), "");
}, { ignore: !findProgram("tsc") });
