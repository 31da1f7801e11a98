import assert from "node:assert/strict";
import { join } from "node:path";
import { scratchFolder } from "../support/runtime.ts";

export const PROJECT = join(import.meta.dirname, "..", "..");

const NOBODY = 65534;
const ROUTE_TO_REGISTRY =
  /^(npm_config_registry|deno_cert|deno_tls_ca_store|node_extra_ca_certs|res_options|ssl_cert_.*|.*_proxy)$/i;

/**
 * Someone with an empty home, and so with empty caches, whose every path has a space in it. Their PATH has `programs`
 * and the system's basic ones, but no Deno unless they ask. If the tests run as root, they are `nobody`.
 */
export async function newUser(programs = []) {
  const scratch = await scratchFolder();
  const home = join(scratch.path, "new user");
  const bin = join(home, "bin");
  const identity = Deno.uid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

  await Deno.mkdir(bin, { recursive: true });
  await linkPrograms(bin, programs);
  await Deno.chmod(scratch.path, 0o755);

  const env = {
    ...Object.fromEntries(Object.entries(Deno.env.toObject()).filter(([name]) => ROUTE_TO_REGISTRY.test(name))),
    NPM_CONFIG_REGISTRY: (await outputOf(new Deno.Command("npm", { args: ["config", "get", "registry"] }))).trim(),
    NPM_CONFIG_IGNORE_SCRIPTS: "true",
    NPM_CONFIG_AUDIT: "false",
    NPM_CONFIG_UPDATE_NOTIFIER: "false",
    DENO_NO_UPDATE_CHECK: "1",
    NO_COLOR: "1",
    HOME: home,
    PATH: bin,
  };

  const command = ([program, ...args], options = {}) =>
    new Deno.Command(program, {
      args,
      cwd: home,
      clearEnv: true,
      ...identity,
      ...options,
      env: { ...env, ...options.env },
    });

  /** Gives them all that the test has put in their home. */
  async function adopt() {
    if (identity.uid) await outputOf(new Deno.Command("chown", { args: ["-hR", `${NOBODY}:${NOBODY}`, home] }));
  }

  await adopt();
  return {
    home,
    command,
    /** Gives the stdout of a command, which must succeed. */
    run: (words, options) => outputOf(command(words, options)),

    async write(files) {
      for (const [name, text] of Object.entries(files)) {
        await Deno.mkdir(join(home, name, ".."), { recursive: true });
        await Deno.writeTextFile(join(home, name), text);
      }
      await adopt();
    },

    /** Gives them a repository of the project as it stands, committed or not. */
    async clone() {
      const folder = join(home, "talaria clone");
      const copy = 'git ls-files -z -co --exclude-standard | tar -c --null -T - --ignore-failed-read | tar -x -C "$0"';

      await Deno.mkdir(folder);
      await outputOf(new Deno.Command("sh", { args: ["-c", copy, folder], cwd: PROJECT }));
      await adopt();
      await this.commit(folder);
      return folder;
    },

    async commit(cwd) {
      const script = "git init -q && git add -A && git -c user.name=test -c user.email=test@localhost commit -qm First";
      await this.run(["sh", "-c", script], { cwd });
    },

    async [Symbol.asyncDispose]() {
      await outputOf(new Deno.Command("chmod", { args: ["-R", "u+w", home] }));
      await scratch[Symbol.asyncDispose]();
    },
  };
}

/** The groups that `pattern` captures in the README, so that a command is tested as it is written there. */
export async function readmeLines(pattern) {
  return pattern.exec(await Deno.readTextFile(join(PROJECT, "README.md"))).slice(1);
}

export async function outputOf(command) {
  const { success, stdout, stderr } = await command.output();
  const printed = new TextDecoder().decode(stdout);

  assert.ok(success, printed + new TextDecoder().decode(stderr));
  return printed;
}

async function linkPrograms(bin, programs) {
  const optional = ["deno", "node", "npm", "npx", "rg"];
  const paths = new Map();

  for (const folder of ["/bin", "/usr/bin"]) {
    for await (const { name } of Deno.readDir(folder)) {
      if (!optional.includes(name)) paths.set(name, join(folder, name));
    }
  }
  for (const name of programs) {
    const search = new Deno.Command("sh", { args: ["-c", 'command -v "$0"', name] });
    paths.set(name, name === "deno" ? Deno.execPath() : (await outputOf(search)).trim());
  }

  for (const [name, path] of paths) Deno.symlinkSync(path, join(bin, name));
}
