import assert from "node:assert/strict";
import { join } from "node:path";
import { hostName, keysFor } from "../../../backends/machine/ssh/host_keys.ts";
import { HAS_SSHD, keygen, makeKey, sshRemote, startSshd } from "../../support/sshd.ts";

Deno.test("known_hosts: names, ports, wildcards and negation", () => {
  const rows = [
    ["a.example,b.example", "B.Example", 22, true],
    ["A.EXAMPLE", "a.example", 22, true],
    ["a.example", "axexample", 22, false],
    ["a.example", "a.example.org", 22, false],
    ["a.example", "a.example", 2222, false],
    ["[a.example]:2222", "a.example", 2222, true],
    ["[a.example]:2222", "a.example", 22, false],
    ["[*.example]:22??", "a.example", 2222, true],
    ["[::1]:2222", "::1", 2222, true],
    ["web?.example", "web10.example", 22, false],
    ["*.example,!db.example", "web.example", 22, true],
    ["*.example,!db.example", "db.example", 22, false],
    ["!db.example", "web.example", 22, false],
    ["  a.example\t", "a.example", 22, true],
    ["#x,a.example", "a.example", 22, false],
    ["@cert-authority *", "a.example", 22, false],
    ["|1|broken", "a.example", 22, false],
  ];
  for (const [hosts, host, port, isListed] of rows) {
    const keys = keysFor(`\nnonsense\n${hosts} ssh-ed25519 AAAA a comment\r\n`, hostName(host, port));
    assert.deepEqual(keys.map(({ line }) => line), isListed ? [3] : [], `${hosts} for ${host}:${port}`);
  }
});

Deno.test("ssh: host keys", { ignore: !HAS_SSHD }, async (t) => {
  await using sshd = await startSshd({ hostKeyTypes: ["ed25519", "ecdsa", "rsa"] });
  const { known_hosts: file, port } = sshd.config;
  const name = `[127.0.0.1]:${port}`;
  const { ed25519, ecdsa, rsa } = sshd.hostKeys;
  const stranger = await makeKey(join(sshd.folder, "stranger"));
  const [, fingerprint] = (await keygen("-lf", join(sshd.folder, "host_ed25519.pub"))).split(" ");

  async function visit(text, config, env) {
    if (text !== undefined) await Deno.writeTextFile(file, text);
    await using ssh = await sshRemote({ ...sshd.config, ...config }, env);
    assert.deepEqual(await ssh.run("echo in"), ["in\n", ""]);
    return ssh.notices;
  }
  const strict = { strict_host_key_checking: true };

  await t.step("a new host is added to the user's file, once, with a notice", async () => {
    const usual = [undefined, { known_hosts: undefined }, { HOME: sshd.folder }];
    const path = join(sshd.folder, ".ssh/known_hosts");

    assert.deepEqual(await visit(...usual), [`Added the host key of ${name} (ssh-ed25519 ${fingerprint}) to ${path}.`]);
    assert.deepEqual(await visit(...usual), []);
    assert.equal(await Deno.readTextFile(path), `${name} ${ed25519}\n`);
  });

  await t.step("hashed names are read and written as ssh-keygen does", async () => {
    await Deno.writeTextFile(file, `${name} ${ed25519}\n`);
    await keygen("-Hf", file);
    await visit(undefined, strict);

    await visit(`|1|c2FsdHNhbHRzYWx0c2FsdHNhbHQ=|c2FsdHNhbHRzYWx0c2FsdHNhbHQ= ${stranger}`);
    assert.match(await keygen("-F", name, "-f", file), /found: line 2 ?\n\|1\|/);
  });

  await t.step("the type that is known is the one asked for", async () => {
    await visit(`${name} ${ecdsa}\n`, strict);
    await visit(`${name} ${rsa}\n`, strict);
  });

  await t.step("one right key is enough, and an entry with no port can vouch", async () => {
    await visit(`${name} ${stranger}\n[127.0.0.*]:* ${ed25519}\n`, strict);
    await visit(`127.0.0.1 ${ecdsa}\n`, strict);
  });

  await t.step("a changed, revoked or strictly unknown key is refused before any login", async () => {
    const logins = async () => (await sshd.log()).split("Accepted publickey").length;
    const before = await logins();
    const rows = [
      [
        `# mine\n${name} ${stranger}\n`,
        {},
        /has changed: it is now ssh-ed25519 SHA256:.*known_hosts:2\..*ssh-keygen -R/,
      ],
      [`${name} ${ed25519}\n@revoked * ${ed25519}\n`, {}, /is revoked at .*known_hosts:2\./],
      [`*,!${name} ${stranger}\n`, strict, /is not in .*strict_host_key_checking is on/],
    ];
    for (const [text, config, message] of rows) {
      await assert.rejects(visit(text, config), { code: "unavailable", message });
      assert.equal(await Deno.readTextFile(file), text);
    }
    assert.equal(await logins(), before);
  });

  await t.step("a file that cannot be read is an error, and one that cannot be written a warning", async () => {
    await assert.rejects(visit(undefined, { known_hosts: sshd.folder }), { message: /^Cannot read / });

    const dangling = join(sshd.folder, "dangling");
    await Deno.symlink(join(sshd.folder, "missing/file"), dangling);
    assert.match((await visit(undefined, { known_hosts: dangling }))[0], /^Accepted .* but could not save it/);
  });
});
