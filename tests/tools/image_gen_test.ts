import assert from "node:assert/strict";
import { IMAGE_MODELS } from "../../backends/image/config.ts";
import { authJson, mockPortal } from "../support/portal.ts";
import { testRuntime } from "../support/runtime.ts";
import { dotenv, mockServer } from "../support/stand_in.ts";

const IMAGE = "https://files.example/cat.png";
const CAT = { prompt: 'A "cat" 猫' };
const REQUEST = "/fal-ai/flux-2/requests/id-1";
const toolsets = ["image_gen"];

/** FAL's queue, based on its API reference. Its answers point to `elsewhere`, which no client should follow. */
function mockFal(key, elsewhere) {
  const fal = mockServer(({ method, path, headers }) => {
    if (headers.authorization !== `Key ${key}`) return Response.json({ detail: "Invalid key" }, { status: 401 });

    const urls = { status_url: `${elsewhere}/status`, response_url: elsewhere, cancel_url: `${elsewhere}/cancel` };
    if (method === "POST") return { status: "IN_QUEUE", request_id: "id-1", ...urls };

    const [, action] = /^\/fal-ai\/[^/]+\/requests\/id-1(.*)$/.exec(path) ?? [];
    if (method === "PUT" && action === "/cancel") return Response.json({ status: "CANCELLATION_REQUESTED" });
    if (action === "") return { images: [{ url: IMAGE, content_type: "image/png" }], has_nsfw_concepts: [false] };
    if (action !== "/status") return undefined;

    const status = fal.statuses.shift() ?? "COMPLETED";
    return Response.json({ status, ...urls }, { status: status === "COMPLETED" ? 200 : 202 });
  });
  return Object.assign(fal, { statuses: [], sent: () => fal.requests.splice(0).map((r) => `${r.method} ${r.path}`) });
}

const withFal = (fal, image_gen) =>
  testRuntime({ toolsets, config: { image_gen }, homeFiles: dotenv({ FAL_KEY: "own-key", FAL_BASE_URL: fal.url }) });

for (const [route, title] of [["FAL", "FAL"], ["the gateway", "The Tool Gateway"]]) {
  Deno.test(`image_generate through ${route}`, async (test) => {
    await using elsewhere = mockServer(() => ({}));
    await using fal = mockFal("own-key", elsewhere.url);
    await using t = route === "FAL" ? await withFal(fal) : await testRuntime({
      toolsets,
      homeFiles: dotenv({ TOOL_GATEWAY_USER_TOKEN: "own-key", FAL_QUEUE_GATEWAY_URL: fal.url }),
    });
    const generate = (options) => t.call("image_generate", CAT, options);
    const submit = "POST /fal-ai/flux-2/klein/9b";

    await test.step("waits in the queue", async () => {
      fal.statuses = ["IN_QUEUE", "IN_PROGRESS"];
      assert.deepEqual(await generate(), { success: true, image: IMAGE });

      assert.deepEqual(fal.requests[0].json, { ...CAT, image_size: "landscape_16_9" });
      assert.match(fal.requests[0].headers["x-idempotency-key"], /^[\da-f-]{36}$/);
      assert.deepEqual(fal.sent(), [submit, ...Array(3).fill(`GET ${REQUEST}/status`), `GET ${REQUEST}`]);
    });

    await test.step("submits once, whatever the answer", async () => {
      const apiError = (status, detail) => () => Response.json({ detail }, { status });
      const cases = [
        [apiError(401, "Invalid key"), "unavailable", /answered 401: Invalid key. (Check FAL_KEY|Log in)/],
        [apiError(429, "Busy"), "limit_exceeded", `${title} answered 429: Busy. Try again later.`],
        [apiError(503, "Down"), "failed", `${title} answered 503: Down.`],
        [apiError(422, [{ msg: "Too long" }]), "failed", `${title} answered 422: Too long.`],
        [() => Response.redirect(elsewhere.url, 307), "failed", `${title} answered 307.`],
        [() => new Response(""), "failed", /not as documented. It is not JSON/],
        [() => ({ request_id: "../x" }), "failed", /not as documented. request_id/],
      ];

      for (const [answer, code, message] of cases) {
        fal.override = answer;
        await assert.rejects(generate(), { code, message });
        assert.deepEqual(fal.sent(), [submit]);
      }
      assert.deepEqual(elsewhere.requests, []);
    });

    await test.step("says why there is no image", async () => {
      const cases = [
        [REQUEST, { images: [] }, "The model gave no image. Try another prompt."],
        [REQUEST, { images: [{ url: 5 }] }, /not as documented. images.0.url/],
        [REQUEST, { images: [{ url: IMAGE }], has_nsfw_concepts: [true] }, /safety checker withheld/],
        [`${REQUEST}/status`, { status: "COMPLETED", error: "Runner lost" }, "No image was made: Runner lost."],
      ];

      for (const [where, answer, message] of cases) {
        fal.override = ({ path }) => path === where ? answer : undefined;
        await assert.rejects(generate(), { code: "failed", message });
      }
      fal.sent();
    });

    await test.step("asks for the status again after a temporary error", async () => {
      fal.override = () => fal.requests.length === 2 ? new Response("", { status: 502 }) : undefined;

      assert.equal((await generate()).image, IMAGE);
      assert.deepEqual(fal.sent(), [submit, `GET ${REQUEST}/status`, `GET ${REQUEST}/status`, `GET ${REQUEST}`]);
    });

    for (const [moment, during] of [["the submission", "POST"], ["the wait", "GET"]]) {
      await test.step(`cancels a request that is given up during ${moment}`, async () => {
        const [stop, cancelled] = [new AbortController(), Promise.withResolvers()];
        fal.override = ({ method, path }) => {
          if (method === during) stop.abort();
          if (method === "PUT") cancelled.resolve(path);
        };

        await assert.rejects(generate({ signal: stop.signal }));
        assert.equal(await cancelled.promise, `${REQUEST}/cancel`);
      });
    }
  });
}

Deno.test("each of the nine models is sent its own size field", async () => {
  await using fal = mockFal("own-key");
  const wide = ["image_size", "landscape_16_9", "square_hd", "portrait_16_9"];
  const expected = {
    "fal-ai/flux-2/klein/9b": wide,
    "fal-ai/flux-2-pro": wide,
    "fal-ai/gpt-image-1.5": ["image_size", "1536x1024", "1024x1024", "1024x1536"],
    "fal-ai/gpt-image-2": ["image_size", "landscape_4_3", "square_hd", "portrait_4_3"],
    "fal-ai/nano-banana-pro": ["aspect_ratio", "16:9", "1:1", "9:16"],
    "fal-ai/ideogram/v3": wide,
    "fal-ai/recraft/v4/pro/text-to-image": wide,
    "fal-ai/qwen-image": wide,
    "fal-ai/z-image/turbo": wide,
  };
  assert.deepEqual(IMAGE_MODELS.map(({ id }) => id), Object.keys(expected));

  for (const [model, [field, ...sizes]] of Object.entries(expected)) {
    await using t = await withFal(fal, { model });
    for (const aspect_ratio of ["landscape", "square", "portrait"]) {
      await t.call("image_generate", { ...CAT, aspect_ratio });
    }

    const submissions = fal.requests.splice(0).filter(({ path }) => path === `/${model}`);
    assert.deepEqual(submissions.map(({ json }) => json[field]), sizes);
  }
});

Deno.test("a request that takes too long is cancelled", async () => {
  await using fal = mockFal("own-key");
  await using t = await withFal(fal, { timeout: 0.05 });
  fal.statuses = Array(100).fill("IN_QUEUE");

  await assert.rejects(t.call("image_generate", CAT), { code: "timeout", message: /image_gen.timeout/ });
  assert.ok(fal.sent().includes(`PUT ${REQUEST}/cancel`));
});

Deno.test("one's own key wins over a login, unless use_gateway is set", async () => {
  await using portal = mockPortal();
  await using fal = mockFal("own-key");
  await using gateway = mockFal("access-token-2");
  const variables = { FAL_KEY: "own-key", FAL_BASE_URL: fal.url, FAL_QUEUE_GATEWAY_URL: gateway.url };

  for (const [use_gateway, counts] of [[false, [3, 0]], [true, [0, 3]]]) {
    const homeFiles = { ...dotenv(variables), "auth.json": authJson(portal, 0) };
    await using t = await testRuntime({ toolsets, config: { image_gen: { use_gateway } }, homeFiles });

    await t.call("image_generate", CAT);
    assert.deepEqual([fal.sent().length, gateway.sent().length], counts);
  }
});

Deno.test("image_generate is hidden until it can work, and says what to set", async () => {
  await using fal = mockFal("own-key");
  const cases = [
    [{}, "Set FAL_KEY, or log in to Nous Portal with `talaria model`."],
    [{ use_gateway: true }, /^image_gen.use_gateway is set. Log in/],
    [{ model: "flux" }, /^Set image_gen.model to one of: fal-ai/],
  ];

  for (const [image_gen, message] of cases) {
    await using t = await testRuntime({
      toolsets,
      config: { image_gen },
      homeFiles: dotenv({ FAL_BASE_URL: fal.url }),
    });

    assert.ok(!t.runtime.toolSchemas().some(({ name }) => name === "image_generate"));
    await assert.rejects(t.call("image_generate", CAT), { code: "unavailable", message });
  }
});
