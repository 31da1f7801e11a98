import assert from "node:assert/strict";
import { join } from "node:path";
import { readClipboardImage } from "../../backends/image/read_clipboard_image.ts";
import { testAgent, testAgentCli } from "../support/agent.ts";
import { TALARIA } from "../support/cli.ts";
import { failure, lastResults, modelServer } from "../support/model_server.ts";
import { scratchFolder, testRuntime } from "../support/runtime.ts";
import { testServer } from "../support/server.ts";
import { mockServer } from "../support/stand_in.ts";

const BASE64 = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const PNG = Uint8Array.fromBase64(BASE64);
const DATA_URL = `data:image/png;base64,${BASE64}`;
const files = { "dot.png": PNG };

const look = (t, image_url = "dot.png") => t.call("vision_analyze", { image_url, question: "What is it?" });
const imageIn = ({ messages }) => messages.at(-1).content[0].image_url?.url;
const latin1 = (text) => Uint8Array.from(text, (character) => character.charCodeAt(0));
const modelsAsked = ({ requests }) => requests.splice(0).map(({ body }) => body.model);

Deno.test("vision_analyze", async (test) => {
  const huge = new Uint8Array(20 * 1024 * 1024 + 1);
  huge.set(PNG);

  await using unlisted = mockServer(() => new Response(PNG));
  await using site = mockServer(({ path }) =>
    ({
      "/dot": new Response(PNG, { headers: { "content-type": "text/plain" } }),
      "/page": new Response("<!DOCTYPE html><svg></svg>"),
      "/away": Response.redirect(unlisted.url),
    })[path]
  );
  await using t = await testAgent(() => "<think>Hm.</think>A dot.", {
    config: { security: { allow_private_urls: [site.host] } },
    homeFiles: { "private.png": PNG },
    files: {
      ...files,
      "a b.txt": PNG,
      jpeg: latin1("\xff\xd8\xff\xe0"),
      gif: "GIF89a",
      webp: "RIFF\n123WEBP",
      "text.png": "Not an image",
      "drawing.svg": '<?xml version="1.0"?><svg xmlns="x"/>',
      "empty.png": "",
      "huge.png": huge,
    },
  });

  await test.step("takes a path or a URL, and sends the bytes", async () => {
    const sources = ["dot.png", "a b.txt", `file://${t.workspace}/a%20b.txt`, `${site.url}/dot`, DATA_URL];

    for (const source of [...sources, `data:image/gif;base64,${encodeURIComponent(BASE64)}`]) {
      assert.deepEqual(await look(t, source), { success: true, analysis: "A dot." });
      assert.deepEqual(t.requests.pop().messages.at(-1).content, [
        { type: "image_url", image_url: { url: DATA_URL } },
        { type: "text", text: "What is it?" },
      ]);
    }
  });

  await test.step("tells the type by the first bytes", async () => {
    for (const type of ["jpeg", "gif", "webp"]) {
      await look(t, type);
      assert.equal(imageIn(t.requests.pop()).split(";")[0], `data:image/${type}`);
    }
  });

  await test.step("refuses what is no image, or is not the caller's to see, and asks no model", async () => {
    await Deno.symlink(join(t.home, "private.png"), join(t.workspace, "link.png"));
    const cases = [
      ["text.png", "invalid_arguments", "text.png is not a PNG, JPEG, GIF or WebP image."],
      ["drawing.svg", "invalid_arguments", "drawing.svg is an SVG drawing. Convert it to PNG or JPEG first."],
      ["empty.png", "invalid_arguments", "empty.png is empty."],
      ["huge.png", "limit_exceeded", "huge.png is larger than 20 MiB. Scale the image down first."],
      ["missing.png", "not_found", /missing.png/],
      ["data:image/png;base64,!", "invalid_arguments", /not base64/],
      [`${site.url}/page`, "invalid_arguments", /is a web page/],
      [`${site.url}/gone`, "not_found", `${site.host} answered 404 in place of the image.`],
      [`${site.url}/away`, "denied", /security.allow_private_urls/],
      [unlisted.url, "denied", /security.allow_private_urls/],
      [`ftp://${site.host}/dot`, "denied", /Only http and https/],
      [join(t.home, "private.png"), "denied", /private.png/],
      [`file://${t.home}/private.png`, "denied", /private.png/],
      ["link.png", "denied", /\.png/],
    ];

    for (const [source, code, message] of cases) await assert.rejects(look(t, source), { code, message }, source);
    assert.deepEqual([t.requests, unlisted.requests], [[], []]);
  });
});

Deno.test("an image that is no file is looked at while the terminal backend is away", async () => {
  await using notSsh = mockServer(() => undefined);
  const ssh = { host: "127.0.0.1", port: Number(new URL(notSsh.url).port), user: "nobody", password: "unused" };
  await using t = await testAgent(["A dot."], { config: { terminal: { backend: "ssh", ssh } } });

  assert.equal((await look(t, DATA_URL)).analysis, "A dot.");
  await assert.rejects(look(t), /127\.0\.0\.1/);
});

Deno.test("an image reaches Anthropic's API in its own form", async () => {
  await using t = await testAgent(["A dot."], { files, model: { api_mode: "anthropic_messages" } });

  assert.equal((await look(t)).analysis, "A dot.");
  assert.deepEqual(t.requests[0].messages[0].content, [
    { type: "image", source: { type: "base64", media_type: "image/png", data: BASE64 } },
    { type: "text", text: "What is it?" },
  ]);
});

Deno.test("a model that takes no images is asked once, in whichever words it says so", async () => {
  const refusals = [
    [400, "Invalid content type. image_url is only supported by certain models."],
    [404, "No endpoints found that support image input"],
    [500, "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"],
    [400, "scripted is not a multimodal model"],
    [422, "messages[1]: unknown variant `image_url`, expected `text`"],
    [400, "This model does not support images."],
  ];

  for (const refusal of refusals) {
    const script = ({ body }) => body.model === "spare" ? "A dot." : failure(...refusal);
    await using t = await testAgent(script, { files, config: { vision_model: "eyes", auxiliary_model: "spare" } });

    assert.deepEqual([(await look(t)).analysis, (await look(t)).analysis], ["A dot.", "A dot."]);
    assert.deepEqual(modelsAsked(t), ["scripted", "eyes", "spare", "spare"], refusal[1]);
  }
});

Deno.test("a model that refuses one image is shown the next", async () => {
  const script = [failure(400, "Image format is not supported"), "From eyes.", "From the main one."];
  await using t = await testAgent(script, { files, config: { vision_model: "eyes" } });

  assert.deepEqual([(await look(t)).analysis, (await look(t)).analysis], ["From eyes.", "From the main one."]);
  assert.deepEqual(modelsAsked(t), ["scripted", "eyes", "scripted"]);
});

Deno.test("a failure names each model's reason", async () => {
  await using t = await testAgent([{ text: "" }, failure(400, "Images are not supported")], { files });

  await assert.rejects(look(t), { code: "failed", message: "scripted: Its answer was empty." });
  await assert.rejects(look(t), { code: "unavailable", message: /Set vision_model .* Images are not supported\.$/ });
});

Deno.test("Hermes' auxiliary.vision comes first if it is filled in, and gets no other endpoint's key", async () => {
  await using own = modelServer(() => "From its own.");
  const blank = { provider: "auto", model: "", base_url: "", api_key: "" };
  const filled = { ...blank, model: "eyes", base_url: own.url };

  for (const [vision, analysis] of [[blank, "From the main one."], [filled, "From its own."]]) {
    await using t = await testAgent(["From the main one."], { files, config: { auxiliary: { vision } } });
    assert.equal((await look(t)).analysis, analysis);
  }
  assert.doesNotMatch(JSON.stringify(own.requests[0].headers), /key-of-the-tests/);
});

Deno.test("the tool is hidden while there is no model, but not from a chat that brings its own", async () => {
  const call = { calls: [["vision_analyze", { image_url: "dot.png", question: "What is it?" }]] };
  await using server = modelServer([call, "A dot.", "Done."]);
  await using t = await testRuntime({ files });

  assert.ok(!t.runtime.toolSchemas().some(({ name }) => name === "vision_analyze"));
  await assert.rejects(look(t), { code: "unavailable", message: /vision_model. No model is chosen/ });

  await using chat = await t.runtime.chat({ model: "own", baseUrl: server.url });
  await chat.send("Look.");

  assert.ok(server.requests[0].body.tools.some((tool) => tool.function.name === "vision_analyze"));
  assert.deepEqual(lastResults(server.requests[2]), [{ success: true, analysis: "A dot." }]);
  assert.ok(!JSON.stringify(chat.messages).includes(BASE64));
});

/** Each answers only the arguments that the real program takes, with the image that lies beside it. */
const PROGRAMS = {
  "wl-paste": `"--list-types") echo text/html; echo image/png;; "--no-newline --type image/png") paste;;`,
  xclip: `*"clipboard -out -target TARGETS") echo image/png;; *"clipboard -out -target image/png") paste;;`,
  pngpaste: `-) paste;;`,
  osascript: `"-e the clipboard as «class PNGf»") echo "«data PNGf${PNG.toHex().toUpperCase()}»";;`,
};

async function desktopWith(program, cases = PROGRAMS[program]) {
  const script = `#!/bin/sh\npaste() { /bin/cat "\${0%/*}/dot.png"; }\ncase "$*" in ${cases} *) exit 1;; esac\n`;
  const folder = await scratchFolder({ ...files, [program]: script });
  await Deno.chmod(join(folder.path, program), 0o755);

  return { ...folder, env: { PATH: folder.path, DISPLAY: "stand-in", WAYLAND_DISPLAY: "stand-in" } };
}

Deno.test("the clipboard is read with whichever program is there", async () => {
  const { signal } = new AbortController();

  for (const program of Object.keys(PROGRAMS)) {
    await using desktop = await desktopWith(program);
    assert.deepEqual(await readClipboardImage(desktop.env, 1000, signal), PNG, program);
  }

  await using withText = await desktopWith("xclip", "*TARGETS) echo UTF8_STRING;;");
  await assert.rejects(readClipboardImage(withText.env, 1000, signal), { code: "not_found" });
  await assert.rejects(readClipboardImage({ PATH: withText.path }, 1000, signal), { code: "unavailable" });

  await using endless = await desktopWith("pngpaste", "-) while paste; do :; done;;");
  assert.ok((await readClipboardImage(endless.env, 1000, signal)).length >= 1000);
});

Deno.test("@clipboard works for the local user", async () => {
  await using desktop = await desktopWith("wl-paste");
  await using t = await testAgentCli(["A dot."]);

  const [program, ...args] = [...TALARIA, "call", "vision_analyze", '{"image_url": "@clipboard", "question": "?"}'];
  const env = { ...desktop.env, TALARIA_HOME: t.home };
  const { stdout } = await new Deno.Command(program, { args, env, cwd: t.workspace }).output();

  assert.deepEqual(JSON.parse(new TextDecoder().decode(stdout)), { success: true, analysis: "A dot." });
  assert.equal(imageIn(t.server.requests[0]), DATA_URL);
});

Deno.test("@clipboard is denied to an API token and to a batch's row", async () => {
  const args = { image_url: "@clipboard", question: "?" };
  await using server = modelServer([{ calls: [["vision_analyze", args]] }, "Done."]);
  await using t = await testServer({ toolsets: ["vision"], config: { model: server.config } });

  const { body } = await t.post("/v1/tools/vision_analyze", args);
  await Array.fromAsync(t.runtime.trajectories({ rows: [{ prompt: "Look.", toolsets: ["vision"] }] }));

  for (const answer of [body, lastResults(server.requests[1])]) {
    assert.match(JSON.stringify(answer), /The clipboard is only for the user at this machine/);
  }
});
