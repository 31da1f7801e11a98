import { connect, createServer } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { sshConfig } from "../../backends/machine/ssh/config.ts";
import { openSsh } from "../../backends/machine/ssh/mod.ts";
import { findProgram, freePort } from "./programs.ts";
import { scratchFolder } from "./runtime.ts";

const SSHD = findProgram("sshd");
export const HAS_SSHD = Boolean(SSHD && findProgram("ssh-keygen"));

export async function keygen(...args) {
  const { success, stdout, stderr } = await new Deno.Command("ssh-keygen", { args }).output();
  if (!success) throw new Error(new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout);
}

/** Writes a key pair, and gives the public key as `type base64`. */
export async function makeKey(path, ...options) {
  await keygen("-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path, ...options);
  return (await Deno.readTextFile(`${path}.pub`)).trim();
}

/**
 * OpenSSH on loopback, for the current user, with a scratch folder as that user's home. `settings` are lines of
 * sshd_config. `config` is a `terminal.ssh` section that reaches it through a relay, which can break connections.
 */
export async function startSshd(
  { settings = [], homeFiles, hostKeyTypes = ["ed25519"], hasSftp = true, launcher = [] } = {},
) {
  await using stack = new AsyncDisposableStack();
  const folder = stack.use(await scratchFolder()).path;
  const home = stack.use(await scratchFolder(homeFiles)).path;
  const at = (name) => join(folder, name);

  const hostKeys = {};
  for (const type of hostKeyTypes) {
    hostKeys[type] = await makeKey(at(`host_${type}`), "-t", type, ...type === "rsa" ? ["-b", "2048"] : []);
  }
  const authorize = (key) => Deno.writeTextFile(at("authorized_keys"), `${key}\n`, { append: true });
  await authorize(await makeKey(at("id")));

  // As root, sshd wants the folder that its service would have made.
  if (Deno.uid() === 0 && Deno.build.os === "linux") await Deno.mkdir("/run/sshd", { recursive: true });

  const port = freePort();
  const lines = [
    ...settings,
    `ListenAddress 127.0.0.1:${port}`,
    ...hostKeyTypes.map((type) => `HostKey ${at(`host_${type}`)}`),
    `AuthorizedKeysFile ${at("authorized_keys")}`,
    `SetEnv HOME=${home}`,
    hasSftp ? "Subsystem sftp internal-sftp" : "",
    "PidFile none",
    "PasswordAuthentication no",
    "KbdInteractiveAuthentication no",
    "PermitRootLogin prohibit-password",
    "PermitUserRC no",
    "StrictModes no",
  ];
  await Deno.writeTextFile(at("sshd_config"), `${lines.join("\n")}\n`);

  const [program, ...args] = [...launcher, SSHD, "-D", "-f", at("sshd_config"), "-E", at("log")];
  const server = new Deno.Command(program, { args, stdin: "null", stdout: "null", stderr: "null" }).spawn();
  let hasEnded = false;
  server.status.then(() => hasEnded = true);
  stack.use(server);

  const log = () => Deno.readTextFile(at("log")).catch(() => "");
  while (!(await log()).includes("Server listening")) {
    if (hasEnded) throw new Error(`sshd did not start: ${await log()}`);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }

  const relay = stack.use(await startRelay(port));
  const owned = stack.move();
  return {
    config: {
      host: "127.0.0.1",
      port: relay.port,
      user: userInfo().username,
      identity_file: at("id"),
      known_hosts: at("known_hosts"),
    },
    directPort: port,
    folder,
    home,
    hostKeys,
    relay,
    authorize,
    log,
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

async function startRelay(serverPort) {
  const links = new Set();
  let connections = 0;

  const listener = createServer({ noDelay: true }, (client) => {
    const link = [client, connect({ host: "127.0.0.1", port: serverPort }).setNoDelay(true)];
    connections++;
    links.add(link);

    client.pipe(link[1]).pipe(client);
    for (const socket of link) socket.on("error", () => {}).on("close", () => end(link));
  });
  await new Promise((resolve) => listener.listen(0, "127.0.0.1", resolve));

  function end(link) {
    links.delete(link);
    for (const socket of link) socket.destroy();
  }
  const cut = () => links.forEach(end);
  const silence = () => links.forEach((link) => link.forEach((socket) => socket.unpipe().resume()));

  return {
    port: listener.address().port,
    connections: () => connections,
    cut,
    /** Existing connections stay open and carry nothing. */
    silence,

    /** Existing connections break when they are next used, as if a router had forgotten them. */
    forget() {
      silence();
      for (const link of links) link[0].once("data", () => end(link));
    },

    async [Symbol.asyncDispose]() {
      cut();
      await new Promise((resolve) => listener.close(resolve));
    },
  };
}

/** The SSH provider without a runtime. It has no agent and no home folder unless `env` sets them. */
export async function sshRemote(config, env = {}) {
  const notices = [];
  const { signal } = new AbortController();
  const remote = await openSsh({
    config: sshConfig.parse(config),
    env: { HOME: "/nonexistent", ...env },
    notify: ({ message }) => notices.push(message),
    signal,
  });

  return {
    remote,
    notices,
    signal,
    exec: (script, options) => remote.exec(script, { signal, ...options }),

    /** Runs a script with no input, and gives `[stdout, stderr]`. */
    async run(script, options) {
      const channel = await remote.exec(script, { signal, ...options });
      await channel.stdin.close();
      const outputs = await Promise.all([channel.stdout, channel.stderr].map((stream) => new Response(stream).text()));
      await channel.close();
      return outputs;
    },
    [Symbol.asyncDispose]: () => remote[Symbol.asyncDispose](),
  };
}
