import assert from "node:assert/strict";
import { PNG } from "../../support/displays.ts";
import {
  consoleTest,
  deployed,
  hang,
  MARKUP,
  openRun,
  press,
  run,
  server,
  status,
  tab,
  texts,
  visit,
} from "./fixture.ts";

consoleTest("shows displays, and runs no script that one holds", async (page) => {
  const script = "<script>document.documentElement.id = 'ran'; fetch('/ran')</script>";
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="30" height="20">${script}</svg>`;
  const shown = [`data:image/png;base64,${PNG}`, svg, `<html><b>bold</b>${script}`].map((one) => JSON.stringify(one));

  await run(page, `display(${shown}); display(b"${MARKUP}", name="run.bat")`);
  await status(page, "success");

  const widths = (images) => Promise.all(images.map((image) => image.decode().then(() => image.naturalWidth)));
  assert.deepEqual(await page.locator(".display img").evaluateAll(widths), [1, 30]);
  assert.deepEqual(await texts(page, ".display pre"), [MARKUP]);

  const frame = page.frameLocator(".display iframe");
  assert.equal(await frame.locator("b").textContent(), "bold");
  assert.equal(await frame.locator("#ran").count() + await page.locator("#planted").count(), 0);
  assert.deepEqual(await page.locator(".display a").evaluateAll((links) => links.map(({ download }) => download)), [
    "display-1.png",
    "display-2.svg",
    "display-3.html",
    "run.bat.txt",
  ]);

  // The browser reports the script that it blocked.
  const blocked = (text) => /Blocked script execution/.test(text);
  tab.complaints.splice(0, Infinity, ...tab.complaints.filter((text) => !blocked(text)));
});

consoleTest("shows output and calls while a run goes on, and cancels it", async (page) => {
  await run(page, 'print("begun", flush=True)\ntools.hang()');
  await page.locator("#output", { hasText: "begun" }).waitFor();
  await page.locator(".call[data-status=running]").waitFor();
  await status(page, "running");

  await press(page, "Cancel");
  await hang.cancelled;
  await status(page, "interrupted");

  assert.equal(await page.locator(".call[data-status=running]").count(), 0);
  assert.equal(await page.isVisible("#cancel"), false);
});

consoleTest("resumes an interrupted run, and shows nothing twice", async (page) => {
  await run(page, 'print("before")\ntools.echo(n=1)\ntools.deploy()\nprint("after")');
  await status(page, "awaiting_approval");
  await press(page, "Cancel");

  await page.check("#retry");
  const request = page.waitForRequest(/resume$/);
  await press(page, "Resume");
  assert.deepEqual((await request).postDataJSON(), { retry: true, wait: false });

  await press(page, "Allow once");
  await status(page, "success");
  assert.deepEqual(await texts(page, "#output, .call b"), ["before\nafter\n", "echo", "deploy"]);
  assert.deepEqual(deployed, [{}]);
});

consoleTest("draws parallel calls side by side, and opens one to its data", async (page) => {
  await run(page, '_call_tools([("slow", {"ms": 300}), ("slow", {"ms": 300})])\ntools.echo(n=1)');
  await status(page, "success");

  const [first, second, third] = await Promise.all((await page.locator(".span").all()).map((bar) => bar.boundingBox()));
  assert.ok(second.x < first.x + first.width);
  assert.ok(third.x >= first.x + first.width - 3);

  await page.locator(".call summary").last().press("Enter");
  assert.deepEqual(await texts(page, ".call[open] pre"), ['{\n  "n": 1\n}', '{\n  "n": 1\n}']);
});

consoleTest("keeps markup as text, wherever it comes from", async (page) => {
  await run(page, `text = "${MARKUP}"\nprint(text)\ntools.deploy(text=text)\ntools.fail(message=text)`);
  assert.ok((await page.textContent("#run-approvals pre")).includes(MARKUP));

  await press(page, "Allow once");
  await status(page, "error");
  for (const text of await texts(page, "#highlighted, #output, #ending, .call")) assert.ok(text.includes(MARKUP), text);

  await visit(page, "Runs");
  await page.locator(".run-row:first-child code", { hasText: "<img src=x" }).waitFor();
  assert.equal(await page.locator("main img, #planted").count(), 0);
});

consoleTest("holds a page of 10,000 calls, and bounds the output", async (page) => {
  const code = "for (let n = 1; n <= 10000; n++) { await tools.echo({ n }); (n % 2 ? console.log : console.error)(n) }";
  await run(page, code, "javascript");
  await status(page, "success");

  assert.equal(await page.textContent("#call-range"), "9,901–10,000 of 10,000");
  assert.ok(await page.locator("#output span").count() <= 5000);
  assert.match(await page.textContent("#output"), /\b10000\n/);

  await press(page, "Earlier");
  assert.equal(await page.locator(".call").count(), 100);
  assert.equal(await page.textContent(".call .name"), "echo 9801");
});

consoleTest("shows a mebibyte of output whole", async (page) => {
  await run(page, 'for n in range(16384): print(f"{n:063}")');
  await status(page, "success");

  const lines = Array.from({ length: 16384 }, (_, n) => `${String(n).padStart(63, "0")}\n`);
  assert.ok(await page.textContent("#output") === lines.join(""));
});

consoleTest("shows the notice and the tail of output that was truncated", async (page) => {
  await run(page, 'for _ in range(14): print(("x" * 999 + "\\n") * 100, end="")\nprint("the last line")');
  await status(page, "success");

  const { output } = (await server.get(`/v1/runs/${page.url().split("/").at(-1)}`)).body;
  assert.match(output, /\[output truncated: \d+ bytes dropped\][^]*the last line\n$/);
  assert.ok(await page.textContent("#output") === output);
  assert.equal(await page.isVisible("#output-truncated"), true);
});

consoleTest("shows ANSI colours, and drops other escape sequences", async (page) => {
  const printed = String.raw`\x1b[1;31mred\nstill\x1b[0m \x1b[38;5;46mlime\x1b[39m \x1b[48;2;1;31;4;38;2;0;0;200mnavy` +
    String.raw`\x1b[m\x1b[2K\x1b[?25l\x1b(B \x1b]8;;file:///a\x1b\\link\x1b]8;;\x07 1%\r2%`;
  await run(page, String.raw`console.log("${printed}"); throw new Error("\x1b[32mgreen")`, "javascript");
  await status(page, "error");

  assert.equal(await page.textContent("#output"), "red\nstill lime navy link 1%\n2%\n");
  const spans = (all) => all.map(({ className, textContent }) => [className, textContent]);
  assert.deepEqual(await page.locator("#output [class^=ansi]").evaluateAll(spans), [
    ["ansi-bold ansi-red", "red\nstill"],
    ["ansi-green", "lime"],
    ["ansi-blue", "navy"],
  ]);
  assert.match(await page.textContent("#ending .ansi-green"), /^green/);
});

consoleTest("shows a run's engine and metadata, and lists the runs that share an entry", async (page) => {
  const started = await server.js("'labelled'", { metadata: { customer: MARKUP } });
  await openRun(page, started);
  assert.match(await page.textContent("#run-facts"), new RegExp(`^${started.run_id.slice(0, 8)} · wasm · `));

  await page.getByRole("link", { name: `customer: ${MARKUP}` }).click();
  await page.locator("#run-tags a").waitFor();
  await page.locator(".run-row:only-child", { hasText: "'labelled'" }).waitFor();

  await page.click("#run-tags a");
  await page.locator(".run-row:nth-child(2)").waitFor();
  assert.equal(await page.locator("#planted").count(), 0);
});

consoleTest("shows the calls for which a run awaits results, as they are answered", async (page) => {
  const tools = [{ name: "price", description: "A price.", input_schema: { type: "object" } }];
  const code = `Promise.all(["tea", "${MARKUP}"].map((item) => tools.price({ item })))`;
  const started = await server.js(code, { tools });
  const answer = ({ id }, output) =>
    server.post(`/v1/runs/${started.run_id}/tool_results`, { results: [{ id, output }] });

  await openRun(page, started, "awaiting_tool_results");
  assert.deepEqual(await texts(page, "#tool-calls :is(h3, code, pre)"), [
    "Waiting for 2 tool results",
    ...["tea", MARKUP].flatMap((item) => ["price", `{\n  "item": "${item}"\n}`]),
  ]);

  await page.locator(".call[data-status=awaiting_tool_results]").nth(1).waitFor();

  await answer(started.tool_calls[0], 1);
  await page.getByText("Waiting for 1 tool result").waitFor();
  await answer(started.tool_calls[1], 2);
  await status(page, "success");
  assert.deepEqual(await texts(page, "#tool-calls, #ending pre"), ["", "[\n  1,\n  2\n]"]);

  await press(page, "Run");
  assert.match(await page.textContent("#problem:visible"), /only the program that started it has these tools: price\./);
  await press(page, "Clear options");
  await run(page, "1");
});
