import assert from "node:assert/strict";
import { join } from "node:path";
import { testCli } from "../support/cli.ts";
import { modelServer } from "../support/model_server.ts";
import { authJson, mockPortal } from "../support/portal.ts";
import { dotenv } from "../support/stand_in.ts";

Deno.test("talaria model and Nous Portal", async (test) => {
  await using portal = mockPortal();
  await using inference = modelServer(() => "Hello.");
  await using t = await testCli();

  const variables = { NOUS_PORTAL_BASE_URL: portal.url, NOUS_INFERENCE_BASE_URL: inference.url };
  await Deno.writeTextFile(join(t.home, ".env"), dotenv(variables)[".env"]);
  const path = join(t.home, "auth.json");
  const storedToken = () => JSON.parse(Deno.readTextFileSync(path)).providers.nous?.access_token;

  await test.step("Ctrl-C ends the wait", async () => {
    const polled = Promise.withResolvers();
    portal.polls = Array(1000).fill("authorization_pending");
    portal.override = ({ path }) => void (path.endsWith("/token") && polled.resolve());

    const login = t.start(["model", "--login"]);
    await polled.promise;
    login.kill("SIGINT");

    const { code, stderr } = await login.ended();
    assert.deepEqual([code, stderr.split("\n").at(-2)], [130, "Nothing was saved."]);
  });

  await test.step("--login needs no terminal, and leaves the model as it is", async () => {
    portal.polls = ["authorization_pending"];
    const before = await t.readConfig();

    assert.deepEqual(await t.run(["model", "--login"]), {
      code: 0,
      stdout: "",
      stderr: `Open ${portal.url}/device?code=WXYZ-1234 in a browser, and confirm the code WXYZ-1234. Waiting...\n` +
        "Logged in to Nous Portal.\n",
    });
    assert.deepEqual([storedToken(), await t.readConfig()], ["access-token-1", before]);
  });

  await test.step("--logout forgets the tokens", async () => {
    assert.equal((await t.run(["model", "--logout"])).stderr, "Logged out of Nous Portal.\n");
    assert.equal(storedToken(), undefined);
  });

  await test.step("the menu logs in, and lists the portal's models", async () => {
    const menu = t.startInTerminal(["model"]);
    for (const [cue, keys] of [["Nous Portal", "\x1b[A\x1b[A\r"], ["large", "sma\r"]]) {
      await menu.sees(cue);
      await menu.type(keys);
    }

    assert.equal((await menu.ended()).code, 0);
    assert.match(await t.readConfig(), /default: small\n\s+provider: nous\n/);
    assert.equal(storedToken(), "access-token-1");
  });

  await test.step("two processes renew a token once between them", async () => {
    await Deno.writeTextFile(path, authJson(portal, 10));
    const chats = await Promise.all([1, 2].map(() => t.run(["chat", "-q", "Hi"])));

    assert.deepEqual(chats.map(({ stdout }) => stdout), ["Hello.\n", "Hello.\n"]);
    assert.deepEqual(inference.requests.map(({ headers }) => headers.authorization), [
      "Bearer access-token-2",
      "Bearer access-token-2",
    ]);
  });
});
