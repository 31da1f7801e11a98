/** Records what real CPython and Node print for each script: `deno run -A tests/first_try/record.ts [NAME…]`. */

import { cpSync, existsSync, readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, parse } from "node:path";
import { handle } from "./site.ts";

const here = import.meta.dirname!;
const home = join(tmpdir(), "first_try");
const venv = join(home, "venv");
const npm = join(home, "npm");
const python = join(venv, "bin", "python");

/** Runs the commands that make a folder, unless it exists. A failure leaves no half-made folder to be reused. */
async function install(folder: string, ...commands: [string, ...string[]][]): Promise<void> {
  if (existsSync(folder)) return;
  await Deno.mkdir(folder, { recursive: true });
  for (const [program, ...args] of commands) {
    if ((await new Deno.Command(program, { args }).spawn().status).success) continue;
    await Deno.remove(folder, { recursive: true });
    throw new Error(`${program} ${args.join(" ")} failed`);
  }
}

const all = readdirSync(join(here, "scripts")).sort().flatMap((group) =>
  readdirSync(join(here, "scripts", group)).sort().map((file) => {
    const { name, ext } = parse(file);
    return { group, name, ext, names: [group, name, `${group}/${name}`] };
  })
);
const unknown = Deno.args.filter((arg) => !all.some(({ names }) => names.includes(arg)));
if (unknown.length) throw new Error(`No such script: ${unknown.join(", ")}`);
const chosen = all.filter(({ names }) => !Deno.args.length || names.some((name) => Deno.args.includes(name)));

const packages = (await Deno.readTextFile(join(here, "npm_packages.txt"))).trim().split("\n");
await install(
  venv,
  ["/usr/bin/python3", "-m", "venv", venv],
  [python, "-m", "pip", "install", "--no-compile", "-r", join(here, "requirements.txt")],
);
await install(npm, ["npm", "install", "--prefix", npm, "--ignore-scripts", "--no-audit", "--no-fund", ...packages]);

const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, handle);
const env = { MPLBACKEND: "Agg", TZ: "UTC", PATH: `${join(venv, "bin")}:${Deno.env.get("PATH")}` };
let failed = 0;
for (const { group, name, ext } of chosen) {
  // Inside the npm folder, so that Node finds the packages above the workspace and no script sees them in it.
  const cwd = await Deno.makeTempDir({ dir: npm, prefix: "run_" });
  cpSync(join(here, "workspace"), cwd, { recursive: true });
  await Deno.copyFile(join(here, "scripts", group, name + ext), join(cwd, `script${ext}`));
  await Deno.writeTextFile(join(cwd, "site_url.txt"), `http://127.0.0.1:${server.addr.port}`);
  const result = await new Deno.Command(ext === ".py" ? python : "node", { args: [`script${ext}`], cwd, env }).output();
  await Deno.remove(cwd, { recursive: true });
  console.log(result.success ? "ok    " : "FAILED", `${group}/${name}`);
  if (result.stderr.length) console.error(new TextDecoder().decode(result.stderr));
  if (result.success) {
    await Deno.mkdir(join(here, "expected", group), { recursive: true });
    await Deno.writeFile(join(here, "expected", group, `${name}.txt`), result.stdout);
  } else {
    failed++;
  }
}
await server.shutdown();
console.log(`${chosen.length - failed} recorded, ${failed} failed`);
Deno.exit(failed ? 1 : 0);
