import assert from "node:assert/strict";
import { apiClient } from "../../support/server.ts";
import { consoleTest, focused, FRESH_TOKEN, press, server, shows, status, texts, visit } from "./fixture.ts";

consoleTest("pages through past runs, and opens one without losing edits", async (page) => {
  for (let n = 1; n <= 22; n++) await apiClient(server.url, FRESH_TOKEN).js(`console.log(${n})`);

  await page.fill("#code", "a draft");
  await visit(page, "Runs");
  await page.getByText("console.log(22)").waitFor();
  assert.equal(await page.locator(".run-row").count(), 20);

  await press(page, "Older");
  await page.getByText("console.log(1)").waitFor();
  assert.deepEqual(await texts(page, ".run-row code"), ["console.log(2)", "console.log(1)"]);
  assert.equal(await page.isDisabled("#older-runs"), true);

  await page.getByText("console.log(2)").click();
  await status(page, "success");
  assert.equal(await page.textContent("#output"), "2\n");
  assert.equal(await page.inputValue("#code"), "a draft");

  await press(page, "Replace them");
  assert.equal(await page.inputValue("#code"), "console.log(2)");
  assert.equal(await page.inputValue("#language"), "javascript");
}, { token: FRESH_TOKEN, alone: true });

consoleTest("returns to the same page and filter after Back or a reload", async (page) => {
  await apiClient(server.url, FRESH_TOKEN).js("throw 0");
  const isAtSecondPage = async () => {
    await page.locator(".run-row:last-child:nth-child(2)", { hasText: "console.log(1)" }).waitFor();
    assert.equal(await page.inputValue("#run-filter"), "success");
  };

  await visit(page, "Runs");
  await page.getByText("throw 0").waitFor();
  await page.selectOption("#run-filter", "success");
  await page.locator(".run-row:first-child", { hasText: "console.log(22)" }).waitFor();
  await press(page, "Older");
  await isAtSecondPage();

  await page.click(".run-row:last-child");
  await status(page, "success");
  await page.goBack();
  await isAtSecondPage();
  await focused(page, ".run-row:last-child");
  await page.reload();
  await isAtSecondPage();

  await press(page, "Newer");
  await page.getByText("console.log(22)").waitFor();
}, { token: FRESH_TOKEN, alone: true });

consoleTest("finds a run by its title or its short id, which also works in a link", async (page) => {
  const { run_id } = await server.python("import csv\nimport json\n\n# Sum the invoices\n1");
  const short = run_id.slice(0, 8);

  for (const search of ["INVOICES", short]) {
    await visit(page, "Runs");
    await page.locator(".run-row:nth-child(2)").waitFor();
    await page.getByLabel("Search runs").fill(search);
    await page.locator(".run-row:only-child").waitFor();
    assert.deepEqual(await texts(page, ".run-row :is(.name, .id)"), ["# Sum the invoices", short]);
  }

  await page.evaluate(`location.hash = "#script/${short}"`);
  await shows(page, run_id);
});

consoleTest("lists tools with their arguments", async (page) => {
  await visit(page, "Tools");
  await page.getByText("write_file", { exact: true }).click();
  assert.deepEqual(await texts(page, ".tool[open] dl:first-of-type dt"), ["path", "content", "encoding?"]);

  // The description of execute_code quotes each tool's first sentence.
  await page.getByLabel("Filter tools").fill("test tool echo");
  assert.deepEqual(await texts(page, ".tool summary code"), ["execute_code", "echo"]);
});

consoleTest("lists the fields inside a tool's arguments", async (page) => {
  await visit(page, "Tools");

  for (const [tool, field] of [["todo", "todos"], ["delegate_task", "tasks"]]) {
    const { input_schema } = (await server.get("/v1/tools")).body.tools.find(({ name }) => name === tool);
    const entry = page.locator(".tool", { has: page.locator(`summary code:text-is("${tool}")`) });
    await page.getByLabel("Filter tools").fill(tool);
    await entry.locator("summary").click();

    const shown = await entry.locator("dl:first-of-type > .nested").first().locator("dt").allTextContents();
    const fields = Object.keys(input_schema.properties[field].items.properties);
    assert.ok(fields.length > 1);
    assert.deepEqual(shown.map((name) => name.replace("?", "")), fields);
  }
});
