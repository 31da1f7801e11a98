import assert from "node:assert/strict";
import {
  consoleTest,
  openRun,
  press,
  pressRun,
  run,
  SECRET,
  server,
  shows,
  status,
  tab,
  texts,
  visit,
} from "./fixture.ts";

consoleTest("sends inputs, rounds no integer, and names bad JSON", async (page) => {
  await page.click("#inputs-box summary");
  await page.fill("#inputs", "{n: 1}");
  await press(page, "Run");
  assert.match(await page.locator("#problem:visible").textContent(), /The inputs are not a JSON object/);

  await page.fill("#inputs", '{"n": 12345678901234567890123}');
  await run(page, "tools.echo(**inputs)");
  await status(page, "success");
  await page.evaluate("sessionStorage.removeItem('talaria-draft:/')");
  await page.reload();
  await status(page, "success");

  const exact = '{\n  "n": 12345678901234567890123\n}';
  assert.deepEqual(await texts(page, "#ending pre, .call pre"), [exact, exact, exact]);
  assert.equal(await page.inputValue("#inputs"), exact);
}, { alone: true });

consoleTest("has an example that runs in each language", async (page) => {
  for (const language of ["python", "javascript", "typescript"]) {
    await page.selectOption("#language", language);
    await run(page, await page.inputValue("#code"), language);
    await status(page, "success");

    assert.deepEqual(await texts(page, "#output, #ending pre"), ["file a.txt\n", '{\n  "entries": 1\n}']);
  }
}, { alone: true });

consoleTest("indents with Tab, and lets the keyboard leave", async (page) => {
  await page.selectOption("#language", "python");
  await page.fill("#code", "a\nb\n");
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.press("Tab");
  assert.equal(await page.inputValue("#code"), "    a\n    b\n");

  await page.keyboard.press("Shift+Tab");
  assert.equal(await page.inputValue("#code"), "a\nb\n");

  await page.keyboard.press("Escape");
  await page.keyboard.press("Tab");
  assert.equal(await page.evaluate("document.activeElement.tagName"), "SUMMARY");
});

consoleTest("says what the server refused, and keeps the script", async (page) => {
  await page.fill("#code", "  ");
  await press(page, "Run");
  assert.match(await page.locator("#problem:visible").textContent(), /The script is blank/);
  assert.equal(await page.inputValue("#code"), "  ");

  await page.evaluate("location.hash = '#script/absent'");
  await page.locator("#problem:visible", { hasText: "No run has the id" }).waitFor();
}, { expected: ["400", "404"] });

consoleTest("starts one run for a double click, however slow", async (page) => {
  await page.selectOption("#language", "javascript");
  await page.fill("#code", "'clicked twice'");

  await page.hover("#start");
  await page.mouse.down();
  await page.mouse.up();
  await status(page, "success");
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });

  await visit(page, "Runs");
  await page.getByText("'clicked twice'").locator("visible=true").waitFor();
  assert.equal(tab.requests.filter((url) => url.endsWith("/v1/runs")).length, 1);
});

consoleTest("refuses to run a script or inputs in which a secret is masked", async (page) => {
  for (
    const [field, code, inputs] of [["#code", `"${SECRET}".length`], ["#inputs", "inputs.key.length", { key: SECRET }]]
  ) {
    await openRun(page, await server.js(code, { inputs }));
    await page.locator("#masked").waitFor();
    tab.requests.length = 0;

    await press(page, "Run");
    assert.match(await page.textContent("#problem:visible"), /not run, because \[secret API_KEY\] only stands for/);
    assert.deepEqual(tab.requests.filter((url) => url.endsWith("/v1/runs")), []);

    await page.fill(field, (await page.inputValue(field)).replace("[secret API_KEY]", SECRET));
    await shows(page, await pressRun(page));
    assert.equal(await page.textContent("#ending pre"), String(SECRET.length));
  }
});

consoleTest("runs a past run with its limits, until they are cleared", async (page) => {
  const code = "tools.deploy ? tools.deploy().catch((error) => error.code) : 'not_enabled'";
  const first = await server.js(code, { toolsets: ["safe"], timeout: 7, atomic: true });
  const optionsOf = async (id) => (await server.get(`/v1/runs/${id}`)).body.options;

  await openRun(page, first);
  await page.reload();
  await shows(page, first.run_id);
  assert.match(await page.textContent("#options"), /toolsets: safe.*timeout: 7atomic: true/);

  const second = await pressRun(page);
  await shows(page, second);
  assert.equal(await page.textContent("#ending pre"), '"not_enabled"');
  assert.deepEqual(await optionsOf(second), await optionsOf(first.run_id));

  await press(page, "Clear options");
  await shows(page, await pressRun(page), "awaiting_approval");
});

consoleTest("goes back to the run that was open before Run was pressed", async (page) => {
  const first = await server.js("'first'");
  await openRun(page, first);
  assert.equal(await page.isVisible("#options"), false);
  await run(page, "'second'", "javascript");
  await status(page, "success");

  await page.goBack();
  await shows(page, first.run_id);
  assert.equal(await page.inputValue("#code"), "'first'");
});

consoleTest("keeps a draft across a reload, even beside a run, until signing out", async (page) => {
  await openRun(page, await server.js("1"));
  await page.selectOption("#language", "typescript");
  await page.fill("#code", "a draft");
  await page.click("#inputs-box summary");
  await page.fill("#inputs", "{ unfinished");

  await page.reload();
  await status(page, "success");
  const values = await Promise.all(["#language", "#code", "#inputs"].map((field) => page.inputValue(field)));
  assert.deepEqual(values, ["typescript", "a draft", "{ unfinished"]);

  await press(page, "Sign out");
  await page.locator("#sign-in").waitFor();
  assert.doesNotMatch(await page.evaluate("Object.values(sessionStorage).join()"), /a draft/);
}, { alone: true });
