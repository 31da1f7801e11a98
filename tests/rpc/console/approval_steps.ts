import assert from "node:assert/strict";
import {
  APPROVER_TOKEN,
  consoleTest,
  deployed,
  focused,
  PLAIN_TOKEN,
  press,
  run,
  server,
  status,
  testIsReady,
  texts,
  visit,
} from "./fixture.ts";

consoleTest("shows the exact call that waits, and approves it once", async (page) => {
  await run(page, String.raw`tools.deploy(to="a\u202eb\x1b\n\u200b\\n", n=2**70)`);
  await status(page, "awaiting_approval");
  await page.locator(".call[data-status=awaiting_approval]").waitFor();

  const shown = await page.textContent("#run-approvals pre");
  assert.equal(shown, `{\n  "to": ${String.raw`"a\u{202e}b\u001b\n\u{200b}\\n"`},\n  "n": 1180591620717411303424\n}`);
  assert.deepEqual(deployed, []);

  await press(page, "Allow once");
  await status(page, "success");
  assert.deepEqual(deployed, [{ to: "a\u202eb\x1b\n\u200b\\n", n: 2n ** 70n }]);
  assert.deepEqual(await texts(page, ".call b"), ["deploy"]);
});

for (const label of ["For the session", "Always"]) {
  consoleTest(`is not asked again after "${label}"`, async (page) => {
    await run(page, `for _ in range(2): tools.deploy(label="${label}")`);
    await press(page, label);
    await status(page, "success");

    assert.deepEqual(deployed, [{ label }, { label }]);
  });
}

consoleTest("denies a call of a run that began elsewhere", async (page) => {
  const { run_id } = await server.python("tools.deploy()");
  await visit(page, "Approvals");
  await page.locator("#approval-count", { hasText: "1" }).waitFor();

  await press(page, "Deny");
  await page.getByText("Nothing is waiting for approval.").waitFor();
  await visit(page, "Runs");
  await page.click(`.run-row:first-child[href$="${run_id}"]`);
  await status(page, "error");

  assert.match(await page.textContent(".call .facts"), /denied: /);
  assert.deepEqual(deployed, []);
});

consoleTest("answers a question by a choice, in words, or not at all", async (page) => {
  const ask = `tools.clarify({ question: "Which colour?", choices: ["red", "blue"] })
    .then((answer) => answer.user_response, (error) => error.code)`;
  await visit(page, "Approvals");
  await page.locator("#no-approvals").waitFor();

  const card = page.locator("#approval-list");
  const { run_id } = await server.js(`const ask = () => ${ask}; [await ask(), await ask(), await ask()]`, {
    session: "keeps its sandbox",
  });
  const answers = [
    () => card.getByRole("button", { name: "blue" }).click(),
    () => card.getByRole("button", { name: "Decline" }).click(),
    async () => {
      await card.getByLabel("Your answer").fill("teal");
      await page.keyboard.press("Enter");
    },
  ];

  for (const answer of answers) {
    const question = await card.locator(".question").elementHandle();
    assert.equal(await question.textContent(), "Which colour?");

    await answer();
    await question.waitForElementState("hidden");
  }

  assert.deepEqual((await server.settled(run_id)).result, ["blue", "denied", "teal"]);
  await page.locator("#no-approvals").waitFor();
});

consoleTest("fits a narrow window", async (page) => {
  await page.setViewportSize({ width: 320, height: 700 });
  await run(page, `print("${"wide".repeat(100)}")\ntools.deploy(to="${"wide".repeat(100)}")`);
  await status(page, "awaiting_approval");

  const rowOf = { Runs: ".run-row", Approvals: ".approval", Tools: ".tool", Script: ".call" };
  const cutOff = (panels) => panels.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.outerHTML);
  for (const [view, row] of Object.entries(rowOf)) {
    await visit(page, view);
    await page.locator(`${row}:visible`).first().waitFor();
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 320, view);
    assert.deepEqual(await page.locator("header, main, .panel, .run-body, .approval").evaluateAll(cutOff), [], view);
  }
}, { alone: true });

consoleTest("scrolls to an approval that arrives while the timeline is scrolled down", async (page) => {
  await run(
    page,
    `for (let n = 0; n < 60; n++) await tools.echo({ n }); await tools.wait_for_test(); await tools.deploy()`,
    "javascript",
  );
  await page.locator(".call", { hasText: "echo 59" }).scrollIntoViewIfNeeded();
  assert.ok(await page.locator(".run-body").evaluate((body) => body.scrollTop) > 500);

  testIsReady.resolve();
  await status(page, "awaiting_approval");

  const [card, body] = await Promise.all(["#run-approvals", ".run-body"].map((one) => page.locator(one).boundingBox()));
  assert.ok(card.y >= body.y && card.y + card.height <= body.y + body.height);
});

consoleTest("keeps the keyboard's place through signing in, allowing and denying", async (page) => {
  await focused(page, "#to-script");

  for (const n of [1, 2]) await server.js(`await tools.deploy({ n: ${n} })`);
  await visit(page, "Approvals");
  await page.locator("#approval-list article:nth-child(2)").waitFor();

  await page.getByRole("button", { name: "Allow once" }).first().press("Enter");
  await focused(page, "#approval-list article:only-child");
  await page.getByRole("button", { name: "Deny" }).press("Enter");
  await focused(page, "#approvals");

  await visit(page, "Script");
  await run(page, "await tools.deploy({ n: 3 })", "javascript");
  await page.locator("#run").getByRole("button", { name: "Deny" }).press("Enter");
  await focused(page, ".output");
  assert.deepEqual(deployed, [{ n: 1 }]);
}, { alone: true });

consoleTest("tells a token that may not approve who can", async (page) => {
  await run(page, "await tools.deploy()", "javascript");
  await status(page, "awaiting_approval");

  const command = `talaria runs resume ${page.url().split("/").at(-1)}`;
  assert.ok((await page.textContent("#run-approvals")).includes(`The server's operator can answer with ${command}`));
  assert.deepEqual(await texts(page, "#run-approvals button"), []);
}, { token: PLAIN_TOKEN, alone: true });

consoleTest('offers "Always" only to the main token', async (page) => {
  await run(page, "await tools.deploy()", "javascript");
  await status(page, "awaiting_approval");

  assert.deepEqual(await texts(page, "#run-approvals button"), ["Allow once", "For the session", "Deny"]);
}, { token: APPROVER_TOKEN, alone: true });
