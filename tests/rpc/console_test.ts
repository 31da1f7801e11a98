import assert from "node:assert/strict";
import { join } from "node:path";
import { consoleApp } from "../../rpc/console/mod.ts";
import { CHROMIUM, launchChromium, openPage } from "../support/chromium.ts";
import { PNG } from "../support/displays.ts";
import { apiClient, testServer, TOKEN } from "../support/server.ts";
import { suite } from "../support/suite.ts";
import { echo, fail, hangingTool, simpleTool, slow } from "../support/tools.ts";

const SOURCE = join(import.meta.dirname, "..", "..", "rpc", "console");
const MARKUP = `<img src=x onerror=alert(1)><b id=planted>bold</b>`;
const FRESH_TOKEN = "a-token-that-has-made-no-run";
const ASK = { approval: { require_confirmation: ["^deploy "] } };

const hang = hangingTool();
const deployed = [];
const deploy = simpleTool("deploy", (args) => ({ count: deployed.push(args) }), ["write"]);

/** The tests share one server, whose sandboxes stay warm, and one tab. */
let server, tab;
let needsLoading = true;

const step = suite("the console", async () => {
  await using shared = new AsyncDisposableStack();
  const config = { ...ASK, server: { tokens: { fresh: { token: FRESH_TOKEN, preset: "hermes-cli" } } } };
  server = shared.use(
    await testServer({ files: { "a.txt": "a" }, tools: [echo, fail, slow, deploy, hang.tool], config }),
  );
  tab = await openPage(shared.use(await launchChromium()), server.url);
  return shared.move();
}, { ignore: !CHROMIUM });

/**
 * Runs `test` on a signed-in console, and holds it to making no complaint but `expected` and no outside request. With
 * `alone`, the page is loaded for this test only.
 */
function consoleTest(name, test, { expected = [], token = TOKEN, alone = false } = {}) {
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
}

async function signIn(page, token) {
  await page.getByLabel("API token").fill(token);
  await page.keyboard.press("Enter");
}

async function run(page, code, language = "python") {
  const before = page.url();

  await page.selectOption("#language", language);
  await page.fill("#code", code);
  await page.keyboard.press("Control+Enter");
  await page.waitForURL((url) => url.href !== before);
}

const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const visit = (page, name) => page.getByRole("navigation").getByRole("link", { name }).click();
const status = (page, name) => page.locator(`#run-status [data-status=${name}]`).waitFor();
const texts = (page, selector) => page.locator(selector).allTextContents();

Deno.test("the console serves a fixed list of files, under a strict policy", async () => {
  const app = consoleApp();

  for (const path of ["/", "/console/rpc/console/page/main.js", "/console/runtime/lib/text.ts"]) {
    const { status, headers } = await app.request(path);

    assert.equal(status, 200);
    assert.equal(headers.get("X-Content-Type-Options"), "nosniff");
    assert.match(headers.get("Content-Security-Policy"), /^default-src 'none'; script-src 'self'; style-src 'self';/);
    assert.match(headers.get("Content-Security-Policy"), /frame-ancestors 'none'/);
  }

  for (
    const path of ["/console/", "/console/runtime/lib/secrets.ts", "/console/deno.json", "/console/..%2fdeno.json"]
  ) {
    assert.equal((await app.request(path)).status, 404);
  }
});

Deno.test("the console's page passes the type checker", async () => {
  const args = ["check", "--quiet", "--no-lock", "--config", "check.json", "page/main.js"];
  const { code, stderr } = await new Deno.Command(Deno.execPath(), { args, cwd: SOURCE }).output();

  assert.equal(code, 0, new TextDecoder().decode(stderr));
});

consoleTest("keeps the token in the tab until signing out, and says when one is wrong", async (page) => {
  await page.locator("#editor").waitFor();
  await page.reload();
  await page.locator("#editor").waitFor();
  assert.deepEqual(await page.evaluate("[Object.values(sessionStorage), localStorage.length]"), [[server.token], 0]);

  await press(page, "Sign out");
  await signIn(page, "wrong");
  await page.getByText("The server does not accept that token.").waitFor();

  assert.equal(await page.evaluate("sessionStorage.length"), 0);
  assert.equal(await page.isVisible("#editor"), false);
}, { expected: ["401"], alone: true });

consoleTest("sends inputs, rounds no integer, and names bad JSON", async (page) => {
  await page.click("#inputs-box summary");
  await page.fill("#inputs", "{n: 1}");
  await press(page, "Run");
  assert.match(await page.locator("#problem:visible").textContent(), /The inputs are not a JSON object/);

  await page.fill("#inputs", '{"n": 12345678901234567890123}');
  await run(page, "tools.echo(**inputs)");
  await status(page, "success");
  await page.reload();
  await status(page, "success");

  const exact = '{\n  "n": 12345678901234567890123\n}';
  assert.deepEqual(await texts(page, "#ending pre, .call pre"), [exact, exact, exact]);
  assert.equal(await page.inputValue("#inputs"), exact);
}, { alone: true });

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

consoleTest("fits a narrow window", async (page) => {
  await page.setViewportSize({ width: 375, height: 700 });
  await run(page, `print("${"wide".repeat(100)}")\ntools.deploy(to="${"wide".repeat(100)}")`);
  await status(page, "awaiting_approval");

  const rowOf = { Runs: ".run-row", Approvals: ".approval", Tools: ".tool", Script: ".call" };
  for (const [view, row] of Object.entries(rowOf)) {
    await visit(page, view);
    await page.locator(`${row}:visible`).first().waitFor();
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 375, view);
  }
}, { alone: true });

consoleTest("has an example that runs in each language", async (page) => {
  for (const language of ["python", "javascript", "typescript"]) {
    await page.selectOption("#language", language);
    await run(page, await page.inputValue("#code"), language);
    await status(page, "success");

    assert.deepEqual(await texts(page, "#output, #ending pre"), ["file a.txt\n", '{\n  "entries": 1\n}']);
  }
}, { alone: true });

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

consoleTest("lists tools with their arguments", async (page) => {
  await visit(page, "Tools");
  await page.getByText("write_file", { exact: true }).click();
  assert.deepEqual(await texts(page, ".tool[open] dl:first-of-type dt"), ["path", "content", "encoding?"]);

  // The description of execute_code quotes each tool's first sentence.
  await page.getByLabel("Filter tools").fill("test tool echo");
  assert.deepEqual(await texts(page, ".tool summary code"), ["execute_code", "echo"]);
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

consoleTest("says what the server refused, and keeps the script", async (page) => {
  await page.fill("#code", "  ");
  await press(page, "Run");
  assert.match(await page.locator("#problem:visible").textContent(), /The script is blank/);
  assert.equal(await page.inputValue("#code"), "  ");

  await page.evaluate("location.hash = '#script/absent'");
  await page.locator("#problem:visible", { hasText: "No run has the id" }).waitFor();
}, { expected: ["400", "404"] });

step("works under a prefix, and follows a run across a broken connection", async () => {
  const resumedFrom = [];

  await using proxy = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const [, path] = request.url.split("/mounted/here/");
    const { method, headers, body } = request;

    const response = await fetch(new URL(path, server.url), { method, headers, body });
    if (!path.endsWith("/events") || resumedFrom.push(headers.get("Last-Event-ID")) > 1) return response;

    const events = await response.text();
    return new Response(events.slice(0, events.indexOf("two")), { headers: response.headers });
  });

  const base = `http://127.0.0.1:${proxy.addr.port}/mounted/here/`;
  await using opened = await openPage(tab.page.context().browser(), base);
  const { page, requests, complaints } = opened;

  await signIn(page, server.token);
  await run(page, 'console.log("one"); await tools.echo({}); console.log("two")', "javascript");
  await status(page, "success");

  assert.equal(await page.textContent("#output"), "one\ntwo\n");
  assert.deepEqual(resumedFrom.map(Boolean), [false, true]);
  assert.deepEqual(requests.filter((url) => !url.startsWith(base)), []);
  assert.deepEqual(complaints, []);
});
