import assert from "node:assert/strict";
import { join } from "node:path";
import { consoleTest, download, MARKUP, openRun, press, pressRun, run, server, shows, texts } from "./fixture.ts";

const rows = (page) =>
  page.locator("#file-list li").evaluateAll((all) =>
    all.map((row) => [...row.children].map((part) => part.textContent))
  );
const read = (name) => Deno.readTextFile(join(server.workspace, name)).catch(() => null);

consoleTest("has one row for a file that could not be opened, with its name and the error", async (page) => {
  await run(page, 'for _ in range(3): open("a.txt").read()\nopen("nope.csv")');
  await page.locator("#files").waitFor();

  assert.deepEqual(await rows(page), [["failed", "nope.csv open: no such file or directory (ENOENT)"], [
    "used",
    "a.txt",
  ]]);
  assert.equal(await page.locator(".call, #undo:visible").count(), 0);
});

consoleTest("shows changed files with their diff, as text, and undoes them", async (page) => {
  await run(page, `open("a.txt", "w").write("++ ${MARKUP}\\n")\nopen("<i id=planted>", "w").write("new\\n")`);
  await page.locator("#diff").waitFor();

  assert.deepEqual((await rows(page)).toSorted(), [["created", "<i id=planted>"], ["modified", "a.txt"]]);
  assert.deepEqual(await texts(page, "#diff :is(.added, .removed)"), ["+new\n", "-a\n", `+++ ${MARKUP}\n`]);
  assert.equal(await page.locator("#planted").count(), 0);

  const id = page.url().split("/").at(-1);
  const { diff } = (await server.get(`/v1/runs/${id}/diff`)).body;
  assert.deepEqual(await download(page, "Download diff"), [`${id.slice(0, 8)}.diff`, diff]);

  await press(page, "Undo");
  await page.locator("#undone").waitFor();
  assert.deepEqual([await read("a.txt"), await read("<i id=planted>")], ["a", null]);

  await page.reload();
  await page.locator("#undone").waitFor();
  assert.equal(await page.isVisible("#undo"), false);
});

consoleTest("undoes nothing if a file has changed since, until told to overwrite it", async (page) => {
  await openRun(page, await server.js('await tools.write_file({ path: "a.txt", content: "by the run" })'));
  await Deno.writeTextFile(join(server.workspace, "a.txt"), "by someone else");

  await press(page, "Undo");
  assert.match(
    await page.textContent("#undo-text:visible"),
    /^Nothing was undone, because of these files:\n {2}a\.txt: /,
  );
  assert.equal(await read("a.txt"), "by someone else");

  await press(page, "Overwrite and undo");
  await page.locator("#undone").waitFor();
  assert.deepEqual([await read("a.txt"), await page.isVisible("#undo-problem")], ["a", false]);
}, { expected: ["409"] });

consoleTest("lists and downloads a workspace's files, and runs there again", async (page) => {
  const name = "in/50% <b id=planted> #1.html";
  const started = await server.python('open("log.txt", "a").write("ran\\n")', { files: { [name]: MARKUP } });
  await openRun(page, started);
  await page.locator("#workspace").waitFor();

  assert.deepEqual(await texts(page, "#workspace-list :is(code, .note)"), [
    name,
    `${MARKUP.length} B`,
    "log.txt",
    "4 B",
  ]);
  assert.equal((await download(page, `Download ${name}`))[1], MARKUP);

  await shows(page, await pressRun(page));
  assert.deepEqual(await download(page, "Download log.txt"), ["log.txt", "ran\nran\n"]);
  assert.equal(await read("log.txt"), null);
});

consoleTest("says that a run's workspace is gone", async (page) => {
  const started = await server.js("1", { files: { "a.txt": "a" } });
  await server.request(`/v1/workspaces/${started.workspace}`, { method: "DELETE" });

  await openRun(page, started);
  await page.getByText("The workspace has expired, or was deleted.").waitFor();
}, { expected: ["404"], alone: true });
