import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { spawn } from "node:child_process";
import { join } from "node:path";
import ssh2 from "ssh2";
import { findProgram, freePort } from "../../support/programs.ts";
import { scratchFolder } from "../../support/runtime.ts";
import { HAS_SSHD, makeKey, sshRemote, startSshd } from "../../support/sshd.ts";

async function logIn(config, env) {
  await using ssh = await sshRemote(config, env);
  assert.deepEqual(await ssh.run("echo in"), ["in\n", ""]);
}

/** An ECDSA key whose secret OpenSSH stores with a leading zero. */
async function makePaddedKey(path, bits) {
  for (;;) {
    const key = await makeKey(path, "-t", "ecdsa", "-b", String(bits));
    const pem = ssh2.utils.parseKey(await Deno.readTextFile(path)).getPrivatePEM();
    const sec1 = Buffer.from(pem.replace(/-----.*-----/g, ""), "base64");
    if (sec1.includes(Buffer.from([2, 1, 1, 4, bits / 8 + 1, 0]))) return key;
    await Deno.remove(path);
  }
}

Deno.test("ssh: keys", { ignore: !HAS_SSHD }, async (t) => {
  await using sshd = await startSshd();
  const at = (name) => join(sshd.folder, name);

  await t.step("RSA, and ECDSA of each size", async () => {
    await sshd.authorize(await makeKey(at("rsa"), "-t", "rsa", "-b", "2048"));
    await sshd.authorize(await makePaddedKey(at("p256"), 256));
    await sshd.authorize(await makePaddedKey(at("p384"), 384));
    await sshd.authorize(await makeKey(at("p521"), "-t", "ecdsa", "-b", "521"));

    for (const name of ["rsa", "p256", "p384", "p521"]) await logIn({ ...sshd.config, identity_file: at(name) });
  });

  await t.step("a passphrase: right, wrong and missing", async () => {
    await sshd.authorize(await makeKey(at("locked"), "-N", "open sesame", "-a", "1"));
    const config = { ...sshd.config, identity_file: at("locked") };

    await logIn({ ...config, passphrase: "open sesame" });
    await assert.rejects(logIn({ ...config, passphrase: "barley" }), { message: /passphrase does not open it/ });
    await assert.rejects(logIn(config), { code: "unavailable", message: /terminal.ssh.passphrase is not set/ });
  });

  await t.step("the usual files are tried, after an agent that is gone", async () => {
    await Deno.mkdir(at(".ssh"));
    await makeKey(at(".ssh/id_ed25519"));
    await Deno.copyFile(at("rsa"), at(".ssh/id_rsa"));
    await logIn({ ...sshd.config, identity_file: undefined }, { HOME: sshd.folder, SSH_AUTH_SOCK: at("gone") });
  });

  await t.step("an agent", async () => {
    const env = { SSH_AUTH_SOCK: at("agent") };
    await using agent = new Deno.Command("ssh-agent", {
      args: ["-D", "-a", at("agent")],
      stdout: "piped",
      stderr: "null",
    })
      .spawn();
    for await (const _ of agent.stdout.values({ preventCancel: true })) break;

    try {
      await new Deno.Command("ssh-add", { args: [at(".ssh/id_ed25519"), at("id")], env }).output();
      await logIn({ ...sshd.config, identity_file: undefined }, env);
    } finally {
      agent.kill();
      await agent.stdout.pipeTo(new WritableStream());
    }
  });

  await t.step("each failure names its cause", async () => {
    const rows = [
      [{ identity_file: at(".ssh/id_ed25519") }, /^Cannot log in .*Tried the key .*The server takes: publickey\./],
      [{ identity_file: at("absent") }, /absent cannot be used: there is no such file/],
      [{ identity_file: at("id.pub") }, /id.pub cannot be used: it is not an Ed25519, ECDSA or RSA private key/],
      [{ port: freePort() }, /^Cannot connect to .*ECONNREFUSED/],
      [{ host: undefined }, /Set terminal.ssh.host/],
      [{ host: "me@127.0.0.1" }, /The user goes in terminal.ssh.user/],
    ];
    for (const [config, message] of rows) {
      await assert.rejects(logIn({ ...sshd.config, ...config }), { code: "unavailable", message });
    }
  });
});

/** A server that takes the password "right" by `method`. A real sshd would need an account with a password. */
async function passwordServer(method) {
  const folder = await scratchFolder();
  await makeKey(join(folder.path, "host"));

  const server = new ssh2.Server({ hostKeys: [await Deno.readTextFile(join(folder.path, "host"))] }, (client) => {
    client.on("error", () => {}).on("authentication", (attempt) => {
      const judge = (password) => password === "right" ? attempt.accept() : attempt.reject([method]);
      if (attempt.method !== method) judge();
      else if (method === "password") judge(attempt.password);
      else attempt.prompt([{ prompt: "Password: ", echo: false }], ([answer]) => judge(answer));
    });

    client.on("session", (acceptSession) =>
      acceptSession().on("exec", (accept, _reject, { command }) => {
        const channel = accept();
        const child = spawn("sh", ["-c", command], { stdio: ["ignore", "pipe", "ignore"] });
        child.stdout.pipe(channel, { end: false });
        child.on("close", () => channel.end());
      }));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));

  return {
    config: { host: "127.0.0.1", port: server.address().port, user: "me", known_hosts: join(folder.path, "known") },
    async [Symbol.asyncDispose]() {
      await new Promise((resolve) => server.close(resolve));
      await folder[Symbol.asyncDispose]();
    },
  };
}

for (const method of ["password", "keyboard-interactive"]) {
  Deno.test(`ssh: a password, by ${method}`, { ignore: !findProgram("ssh-keygen") }, async () => {
    await using server = await passwordServer(method);

    await logIn({ ...server.config, password: "right" });
    await assert.rejects(logIn({ ...server.config, password: "hunter2" }), ({ message }) => {
      return message.includes("Tried the password.") && !message.includes("hunter2");
    });
  });
}
