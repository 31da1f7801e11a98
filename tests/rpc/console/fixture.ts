import assert from "node:assert/strict";
import { CHROMIUM, launchChromium, openPage } from "../../support/chromium.ts";
import { testServer, TOKEN } from "../../support/server.ts";
import { suite } from "../../support/suite.ts";
import { echo, fail, hangingTool, simpleTool, slow } from "../../support/tools.ts";

export const MARKUP = `<img src=x onerror=alert(1)><b id=planted>bold</b>`;
export const FRESH_TOKEN = "a-token-that-has-made-no-run";
export const PLAIN_TOKEN = "a-token-that-may-not-approve";
export const APPROVER_TOKEN = "a-token-that-may-approve";
export const SECRET = "hunter2-of-the-tests";
const ASK = { approval: { require_confirmation: ["^deploy "] } };

export const hang = hangingTool();
export const deployed = [];
export const testIsReady = Promise.withResolvers();
const waitForTest = simpleTool("wait_for_test", () => testIsReady.promise.then(() => ({})));
const deploy = simpleTool("deploy", (args) => ({ count: deployed.push(args) }), ["write"]);

/** The tests share one server, whose sandboxes stay warm, and one tab. */
export let server, tab;
let needsLoading = true;

export const step = suite("the console", async () => {
  await using shared = new AsyncDisposableStack();
  const tokens = {
    fresh: { token: FRESH_TOKEN, preset: "hermes-cli" },
    plain: { token: PLAIN_TOKEN, toolsets: ["deploy"] },
    approver: { token: APPROVER_TOKEN, toolsets: ["deploy"], approve: true },
  };
  const config = { ...ASK, server: { tokens } };
  const tools = [echo, fail, slow, deploy, waitForTest, hang.tool];
  const homeFiles = { ".env": `API_KEY=${SECRET}` };
  server = shared.use(await testServer({ files: { "a.txt": "a" }, homeFiles, tools, config }));
  tab = await openPage(shared.use(await launchChromium()), server.url);
  return shared.move();
}, { ignore: !CHROMIUM });

/**
 * Runs `test` on a signed-in console, and holds it to making no complaint but `expected` and no outside request. With
 * `alone`, the page is loaded for this test only.
 */
export function consoleTest(name, test, { expected = [], token = TOKEN, alone = false } = {}) {
  step(name, async () => {
    const { page, requests, complaints } = tab;
    for (const { run_id } of await server.approvals()) await server.post(`/v1/runs/${run_id}/cancel`);
    for (const list of [requests, complaints, deployed]) list.length = 0;

    if (alone || needsLoading) await loadAnew(page, token);
    else await page.evaluate("location.hash = '#script'");

    needsLoading = true;
    await test(page);
    needsLoading = alone;

    assert.deepEqual(complaints.map((text) => text.match(/status of (\d+)/)?.[1] ?? text), expected);
    assert.deepEqual(requests.filter((url) => !url.startsWith(server.url) || url.includes(token)), []);
  });
}

async function loadAnew(page, token) {
  await page.evaluate("sessionStorage.clear()");
  await page.setViewportSize({ width: 1280, height: 720 });
  await page.goto(server.url);
  await signIn(page, token);
  await page.locator("#editor").waitFor();
}

export async function signIn(page, token) {
  await page.getByLabel("API token").fill(token);
  await page.keyboard.press("Enter");
}

export async function run(page, code, language = "python") {
  const before = page.url();

  await page.selectOption("#language", language);
  await page.fill("#code", code);
  await page.keyboard.press("Control+Enter");
  await page.waitForURL((url) => url.href !== before);
}

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const visit = (page, name) => page.getByRole("navigation").getByRole("link", { name }).click();
export const status = (page, name) => page.locator(`#run-status [data-status=${name}]`).waitFor();
export const texts = (page, selector) => page.locator(selector).allTextContents();

export const focused = (page, selector) => page.locator(`${selector}:focus`).waitFor();

/** Opens a run by its link, and waits until it is shown with that status. */
export async function openRun(page, { run_id }, shown = "success") {
  await page.evaluate(`location.hash = "#script/${run_id}"`);
  await shows(page, run_id, shown);
}

export async function shows(page, runId, shown = "success") {
  await page.locator(`#run-facts[title="${runId}"]`).waitFor();
  await status(page, shown);
}

/** Presses Run, and gives the new run's id. */
export async function pressRun(page) {
  const before = page.url();

  await press(page, "Run");
  await page.waitForURL((url) => url.href !== before);
  return page.url().split("/").at(-1);
}

/** The name and the text of the file that a button downloads. */
export async function download(page, button) {
  const [file] = await Promise.all([page.waitForEvent("download"), press(page, button)]);
  return [file.suggestedFilename(), await Deno.readTextFile(await file.path())];
}
