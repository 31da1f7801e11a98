/** What every backend must do. Each step gets `{ call, open, page, site, forbidden, … }` from backends_test.ts. */

import assert from "node:assert/strict";
import { join } from "node:path";
import { OTHER_SITE, refOf, withoutRefs } from "./harness.ts";

const stale = (ref) => ({
  code: "not_found",
  message: `The ref ${ref} is stale: its element is no longer on the page. Call browser_snapshot for fresh refs.`,
});

const refusal = ({ host }) => ({
  code: "denied",
  message: "127.0.0.1 is a loopback address. To reach it, set security.allow_private_urls to true, " +
    `or to a list that has "${host}".`,
});

export const SUITE = {
  async "navigates, follows a link and goes back"({ call, open, site }) {
    await assert.rejects(call("browser_snapshot"), {
      message: "No page is open. Call browser_navigate to open a page.",
    });

    assert.deepEqual(await open("/redirect?to=/"), {
      success: true,
      url: `${site.url}/`,
      title: "Home",
      status: 200,
      snapshot: '- heading "Welcome" [level=1] [ref=e1]\n- paragraph [ref=e2]: Some text.\n- link "Form" [ref=e3]',
      element_count: 3,
      truncated: false,
    });
    await assert.rejects(call("browser_back"), { code: "not_found" });
    const { snapshot } = await call("browser_snapshot", { full: true });
    assert.equal(snapshot.split("\n").at(-1), `- link "Form" [url=${site.url}/form] [ref=e3]`);

    const clicked = await call("browser_click", { ref: "@e3" });
    assert.deepEqual(clicked, { success: true, clicked: "@e3", url: `${site.url}/form`, title: "Form" });
    assert.deepEqual(await call("browser_back"), { success: true, url: `${site.url}/`, title: "Home" });
  },

  async "fills in a form, and never shows a password"({ call, open }) {
    const form = await open("/form");
    const [name, secret, agree, size, extras, send] = [
      'textbox "Name"',
      'textbox "Secret"',
      'checkbox "Agree"',
      'combobox "Size"',
      'listbox "Extras"',
      'button "Send"',
    ].map((label) => refOf(form, label));

    assert.equal((await call("browser_type", { ref: secret, text: "hunter-two" })).typed, "••••••••");
    assert.equal((await call("browser_type", { ref: name, text: `"小明" \${x}` })).typed, `"小明" \${x}`);
    assert.deepEqual((await call("browser_select_option", { ref: size, value: "Large" })).selected, ["l"]);
    await assert.rejects(call("browser_select_option", { ref: size, values: ["Huge"] }), {
      message: 'No option is "Huge". There are: "Small", "Large".',
    });

    const filled = withoutRefs(await call("browser_snapshot", { full: true }));
    assert.match(filled, /textbox "Name": "小明" \$\{x\}\n[^]*textbox "Secret".*: ••••••••\n/);
    assert.doesNotMatch(filled, /hunter/);

    const fields = [{ ref: name, value: 42 }, { ref: agree, value: true }, { ref: extras, value: ["Ham", "kale"] }];
    assert.equal((await call("browser_form", { fields, submit: send })).title, "Sent");
    assert.equal(
      withoutRefs(await call("browser_snapshot")),
      "- paragraph: name=42 secret=hunter-two agree=on size=l extras=Ham extras=Kale",
    );
  },

  async "submits the form that it filled in, or says why the browser would not"({ call, page }) {
    const form = (name, fields) => `<form onsubmit="document.title = '${name}'; return false">${fields}</form>`;
    const shown = await page(
      form("other", "<input autofocus>") +
        form("list", "<select aria-label=Size><option>a<option>b</select>") +
        form("note", "<textarea aria-label=Note></textarea><button>Send</button>") +
        form("pair", "<input aria-label=Code maxlength=3><label>City <input required></label>"),
    );
    const send = (label, value) => call("browser_form", { fields: { [refOf(shown, label)]: value }, submit: true });

    assert.equal((await send('combobox "Size"', "b")).title, "list");
    assert.equal((await send('textbox "Note"', "Hi")).title, "note");
    await assert.rejects(send('textbox "Code"', "abcd"), { message: /takes at most 3 characters, and this has 4/ });

    const { submitted, invalid, title } = await send('textbox "Code"', "abc");
    assert.deepEqual([submitted, invalid.startsWith("City: "), title], [false, true, "note"]);

    const sent = await send('textbox "City"', "Oslo");
    assert.deepEqual([sent.submitted, sent.title], [true, "pair"]);
  },

  async "extracts what is displayed, and all of what a selector names"({ call, page }) {
    await page(`<style>.off { display: none }</style><header><nav>Home</nav></header>
      <p class=off>Failed</p><p>Paid<b class=off> twice</b></p><ol start=5><li>Five</ol>`);
    const extract = async (selector) => (await call("browser_extract", { selector })).content;

    assert.equal(await extract(), "Paid\n\n5. Five");
    assert.deepEqual([await extract("header"), await extract("ol"), await extract("p.off")], [
      "Home",
      "5. Five",
      "Failed",
    ]);
  },

  async "presses keys"({ call, open }) {
    await call("browser_type", { ref: refOf(await open("/form"), 'textbox "Name"'), text: "gone" });
    await assert.rejects(call("browser_press", { key: "Shift+Nothing" }), { code: "invalid_arguments" });

    for (const key of ["ctrl+a", "z"]) await call("browser_press_key", { key });
    assert.equal((await call("browser_press", { key: "Enter" })).title, "Sent");
    assert.match((await call("browser_snapshot")).snapshot, /name=z secret=/);
  },

  async "never takes a stale ref for another element"({ call, page }) {
    const body = `<button onclick="document.title = 'hit'; this.remove()">Go</button>`;
    const old = refOf(await page(body), 'button "Go"');
    const fresh = refOf(await page(body), 'button "Go"');

    await assert.rejects(call("browser_click", { ref: old }), stale(old));
    assert.equal((await call("browser_click", { ref: fresh })).title, "hit");
    await assert.rejects(call("browser_click", { ref: fresh }), stale(fresh));
    await assert.rejects(call("browser_click", { ref: "e99999" }), /No snapshot has had the ref e99999/);

    const framed = refOf(await page(`<iframe src="/form"></iframe>`), 'button "Send"');
    const reload =
      "new Promise((done) => { frames[0].frameElement.onload = () => done(); frames[0].location.reload() })";
    await call("browser_console", { expression: reload });
    await assert.rejects(call("browser_click", { ref: framed }), stale(framed));
    await call("browser_snapshot");
    await assert.rejects(call("browser_click", { ref: framed }), stale(framed));
  },

  async "answers dialogs, and is never held up by one"({ call, open, page }) {
    const buttons = await open("/dialogs");
    const click = (name) => call("browser_click", { ref: refOf(buttons, `button "${name}"`) });
    const said = (notes) => notes.map(({ type, message, action }) => [type, message, action]);

    const alerted = await click("Alert");
    assert.deepEqual([alerted.title, said(alerted.dialogs)], ["alerted", [["alert", "Saved", "accept"]]]);

    assert.deepEqual(said((await click("Confirm")).pending_dialogs), [["confirm", "Sure?", undefined]]);
    assert.match((await call("browser_snapshot")).snapshot, /^- confirm dialog "Sure\?"/);
    assert.equal((await call("browser_dialog", { action: "accept" })).title, "confirm true");
    await assert.rejects(call("browser_dialog", { action: "accept" }), { message: "No dialog is open." });

    await click("Prompt");
    assert.equal((await call("browser_dialog", { action: "accept", prompt_text: "Ada" })).title, "prompt Ada");

    await click("Confirm");
    const passed = await call("browser_get_images");
    assert.deepEqual([passed.title, said(passed.dialogs)], ["confirm false", [["confirm", "Sure?", "dismiss"]]]);
    await click("Upload");

    const onLoad = await page(`<script>alert("Hi"); document.title = confirm("Enter?")</script>`);
    assert.deepEqual(onLoad.dialogs.map(({ type }) => type), ["beforeunload", "alert"]);
    assert.deepEqual(said(onLoad.pending_dialogs), [["confirm", "Enter?", undefined]]);
    assert.equal((await call("browser_dialog", { action: "accept" })).title, "true");

    await page(`<script>while (!confirm("Stay?"));</script>`);
    assert.equal((await open("/")).title, "Home");
  },

  async "follows a popup, and comes back from it"({ call, page, url }) {
    const popup = url(`<button onclick="if (confirm()) window.close()">Done</button>`, "Popup");
    const opener = await page(
      `<a href="/" target="_blank">Tab</a><button onclick="window.open('${popup}')">Open</button>`,
    );

    assert.equal((await call("browser_click", { ref: refOf(opener, 'link "Tab"') })).title, "Home");
    await assert.rejects(call("browser_click", { ref: refOf(opener, 'button "Open"') }), { code: "not_found" });
    assert.equal((await call("browser_back")).title, "Page");

    assert.equal((await call("browser_click", { ref: refOf(opener, 'button "Open"') })).title, "Popup");
    await call("browser_click", { ref: refOf(await call("browser_snapshot"), 'button "Done"') });
    await call("browser_dialog", { action: "accept" });
    assert.equal((await call("browser_snapshot")).title, "Page");
  },

  async "does not wait for a frame that loads lazily, and hides the passwords of those that have loaded"({ page }) {
    const shown = await page(`<iframe srcdoc="<input type=password value=abc><input value=def>"></iframe>
      <iframe loading="lazy" style="margin-top: 20000px" src="/form"></iframe>`);
    assert.equal(withoutRefs(shown), "- iframe\n  - textbox: ••••••••\n  - textbox: def\n- iframe");
  },

  async "reads the page as a script has left it"({ call, open, site }) {
    await open("/article");

    const { content } = await call("browser_extract");
    assert.ok(content.includes(`[More](${site.url}/more)`) && content.includes("Written by a script."), content);
    assert.doesNotMatch(content, /Site menu/);
    assert.equal((await call("browser_extract", { selector: "#late" })).content, "Written by a script.");
    assert.equal((await call("browser_extract", { selector: "nav" })).content, `[Site menu](${site.url}/)`);
    await assert.rejects(call("browser_extract", { selector: "#none" }), { code: "not_found" });

    const { images } = await call("browser_get_images");
    assert.deepEqual(images, [{ src: `${site.url}/pixel.gif`, alt: "A dot", width: 1, height: 1 }]);
  },

  async "caps a long snapshot but keeps its controls, and scrolls"({ call, open }) {
    const brief = await open("/long");
    assert.ok(brief.truncated && brief.snapshot.length < 15_200 && refOf(brief, 'button "Last"'));

    assert.equal((await call("browser_scroll", { direction: "down" })).at_end, false);
    const { position, at_end } = await call("browser_scroll", { direction: "up" });
    assert.deepEqual([position, at_end], [0, true]);
  },

  async "saves a screenshot, and shows one to a model"({ call, page, workspace, model }) {
    const shown = await page(`<button>Near</button><p style="height: 2000px"></p><button>Far</button>`);

    const saved = await call("browser_screenshot", { path: "shots/all.png", full_page: true });
    const bytes = await Deno.readFile(join(workspace, "shots/all.png"));
    assert.deepEqual([saved.path, saved.bytes_written], ["shots/all.png", bytes.length]);
    assert.ok(new DataView(bytes.buffer).getUint32(20) > 2000);

    const seen = await call("browser_vision", { question: "What is there?", annotate: true });
    const ref = refOf(shown, 'button "Near"');
    assert.equal(seen.analysis, "A button.");
    assert.deepEqual(seen.annotations, [{ label: Number(ref.slice(1)), ref: `@${ref}`, role: "button", name: "Near" }]);
    assert.ok(
      JSON.stringify(model.requests.at(-1).body).includes((await Deno.readFile(seen.screenshot_path)).toBase64()),
    );
  },

  async "reads the console, and evaluates"({ call, page }) {
    await call("browser_console", { clear: true });
    await page(`<script>console.warn("careful", 1); throw new TypeError("oops")</script>`);

    const { console_messages, js_errors } = await call("browser_console", { clear: true });
    assert.deepEqual(console_messages, [{ type: "warning", text: "careful 1" }]);
    assert.deepEqual(js_errors, [{ message: "TypeError: oops" }]);
    assert.equal((await call("browser_console")).total_messages, 0);

    const { result, result_type } = await call("browser_console", {
      expression: "const a = { n: await Promise.resolve(1), s: new Set([2n]) }; a.self = a; a",
    });
    assert.deepEqual([result, result_type], [{ n: 1, s: ["2"], self: "[circular]" }, "object"]);
    await assert.rejects(call("browser_console", { expression: "nothing" }), {
      message: "The expression threw ReferenceError: nothing is not defined.",
    });
  },

  async "passes on only the CDP commands that stay in the page"({ call, page, forbidden, workspace }) {
    await page("");
    const cdp = async (method, params, more) => (await call("browser_cdp", { method, params, ...more })).result;

    const { targetInfos: [{ targetId }, ...others] } = await cdp("Target.getTargets");
    assert.deepEqual(others, []);
    assert.equal((await cdp("Runtime.evaluate", { expression: "1 + 1" }, { target_id: targetId })).result.value, 2);
    await assert.rejects(cdp("Runtime.evaluate", { expression: "1" }, { target_id: "other" }), { code: "not_found" });

    await assert.rejects(cdp("Page.navigate", { url: forbidden.url }), refusal(forbidden));
    await assert.rejects(cdp("Page.navigate", { url: `file://${workspace}` }), { code: "denied" });
    for (const method of ["Target.createTarget", "Fetch.disable", "DOM.setFileInputFiles", "Browser.close"]) {
      await assert.rejects(cdp(method), { code: "denied" });
    }
  },

  async "refuses to go where the guard forbids, by any road"({ call, open, page, site, forbidden, workspace }) {
    const navigate = (url) => call("browser_navigate", { url });
    await assert.rejects(navigate(forbidden.url), refusal(forbidden));
    await assert.rejects(open(`/redirect?to=/redirect?to=${forbidden.url}`), refusal(forbidden));
    for (const url of [`file://${workspace}`, "chrome://version", `view-source:${site.url}`]) {
      await assert.rejects(navigate(url), { code: "denied" });
    }

    const links = await page(
      `<a href="${forbidden.url}" target="_blank">Popup</a> <a href="${forbidden.url}">Link</a>`,
    );
    await assert.rejects(call("browser_click", { ref: refOf(links, 'link "Popup"') }), refusal(forbidden));
    await assert.rejects(call("browser_click", { ref: refOf(links, 'link "Link"') }), refusal(forbidden));
    assert.deepEqual(forbidden.requests, []);
  },

  async "keeps a page's own requests from what the guard forbids"({ call, page, url, site, forbidden }) {
    const to = forbidden.url;
    const inFrame = `<button>Inside</button><img src="${to}/in-frame">`;
    const frame = url(inFrame).replace("127.0.0.1", OTHER_SITE);
    const shown = await page(
      `<img src="${to}/image"><iframe src="${to}/frame"></iframe><iframe src="${frame}"></iframe>`,
    );
    await call("browser_click", { ref: refOf(shown, 'button "Inside"') });

    const { result } = await call("browser_console", {
      expression: `
        const tried = (url) => fetch(url, { mode: "no-cors" }).then(() => "reached", () => "refused");
        const source = (code) => "/script.js?code=" + encodeURIComponent("const tried = " + tried + ";" + code);
        const heard = (port) => new Promise((done) => {
          port.onmessage = ({ data }) => done(data);
          port.onclose = () => done("refused");
        });

        navigator.serviceWorker.register(source("tried('${to}/service').then((x) => new BroadcastChannel('c').postMessage(x))"));
        await Promise.all([
          heard(new BroadcastChannel("c")),
          tried("${to}/fetch"),
          tried("/redirect?to=${to}/redirected"),
          heard(new Worker(source("tried('${to}/worker').then(postMessage)"))),
          heard(new SharedWorker(source("onconnect = async ({ ports }) => ports[0].postMessage(await tried('${to}/shared'))")).port),
          heard(new WebSocket("ws://${forbidden.host}/socket")),
          heard(new WebSocket("ws://${site.host}/socket")),
        ])`,
    });

    assert.deepEqual(forbidden.requests, []);
    assert.deepEqual(result, [...Array(6).fill("refused"), "hello"]);
    assert.deepEqual((await call("browser_console")).console_messages.at(-1), {
      type: "blocked",
      text: refusal(forbidden).message,
    });
  },

  async "says why a page cannot be had, and saves no download"({ call, open, site }) {
    await assert.rejects(call("browser_navigate", { url: `https://${site.host}` }), /net::ERR_SSL_PROTOCOL_ERROR/);
    await assert.rejects(open("/file"), /That URL is a download, and the browser saves none/);
  },

  async "lets calls take turns"({ call, open }) {
    const results = await Promise.all([open("/form"), call("browser_snapshot"), open("/"), call("browser_snapshot")]);
    assert.deepEqual(results.map(({ title }) => title), ["Form", "Form", "Home", "Home"]);
  },

  async "gives up on a page in an endless loop, and goes on"({ call, open }) {
    const looping = call("browser_cdp", {
      method: "Runtime.evaluate",
      params: { expression: "for (;;);" },
      timeout: 0.1,
    });
    await assert.rejects(looping, { code: "timeout", message: /was closed, as a script of its never ends/ });

    await assert.rejects(call("browser_snapshot"), /The page stopped responding, and was closed/);
    assert.equal((await open("/")).title, "Home");
  },

  async "gives each scope its own pages and, but in the user's browser, its own cookies"(
    { call, open, js, site, backend },
  ) {
    await open("/login?as=first");

    const run = await js(`(await tools.browser_navigate({ url: "${site.url}/whoami" })).title`);
    assert.equal(run.result, backend === "cdp" ? "who=first" : "nobody");
    assert.equal((await call("browser_snapshot")).title, "In");
  },
};
