import assert from "node:assert/strict";
import { openPage } from "../../support/chromium.ts";
import { testCli } from "../../support/cli.ts";
import { consoleTest, press, run, server, signIn, status, step, tab, texts } from "./fixture.ts";

consoleTest("keeps the token in the tab until signing out, and says when one is wrong", async (page) => {
  await page.locator("#editor").waitFor();
  await page.reload();
  await page.locator("#editor").waitFor();
  assert.deepEqual(await page.evaluate("[sessionStorage['talaria-token:/'], localStorage.length]"), [server.token, 0]);

  await press(page, "Sign out");
  await signIn(page, "wrong");
  await page.getByText("The server does not accept that token.").waitFor();

  assert.deepEqual(await page.evaluate("Object.keys(sessionStorage)"), ["talaria-draft:/"]);
  assert.equal(await page.isVisible("#editor"), false);
}, { expected: ["401"], alone: true });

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

step("says that the server is gone, and catches up when it is back", async () => {
  await using cli = await testCli();
  const first = await cli.serve();
  await using opened = await openPage(tab.page.context().browser(), first.url);
  const { page } = opened;

  await signIn(page, first.token);
  await run(page, 'console.log("begun"); await new Promise((wake) => setTimeout(wake, 1e6))', "javascript");
  await page.locator("#output", { hasText: "begun" }).waitFor();
  const id = page.url().split("/").at(-1);

  first.server.kill("SIGKILL");
  await first.server.finish();
  await status(page, "disconnected");
  await press(page, "Cancel");
  assert.match(await page.textContent(".banner:visible"), /The server cannot be reached/);

  const second = cli.start(["serve", "--port", new URL(first.url).port]);
  await status(page, "interrupted");
  assert.deepEqual(await texts(page, ".banner:visible, #output"), ["begun\n"]);

  // The run's own client resumes it.
  await first.post(`/v1/runs/${id}/resume`, { wait: false });
  await status(page, "running");
  second.kill("SIGKILL");
  await second.finish();
});
