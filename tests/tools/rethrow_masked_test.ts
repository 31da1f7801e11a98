import assert from "node:assert/strict";
import { testRuntime } from "../support/runtime.ts";
import { dotenv, mockServer } from "../support/stand_in.ts";

Deno.test("a key that a service quotes back is not in the error", async () => {
  await using service = mockServer(({ headers }) =>
    Response.json({ error: { message: `Bad key: ${headers.authorization ?? headers["x-bb-api-key"]}` } }, {
      status: 401,
    })
  );
  await using t = await testRuntime({
    toolsets: ["image_gen", "browser", "vision"],
    homeFiles: dotenv({
      FAL_KEY: "hush-hush-for-fal",
      FAL_BASE_URL: service.url,
      BROWSERBASE_API_KEY: "hush-hush-for-browserbase",
      BROWSERBASE_BASE_URL: service.url,
    }),
    config: {
      browser: { backend: "browserbase", allow_private_urls: [service.host] },
      vision_model: { model: "seer", base_url: service.url, api_key: "hush-hush-for-vision" },
    },
  });

  const calls = {
    image_generate: { prompt: "A pot" },
    browser_navigate: { url: service.url },
    vision_analyze: { image_url: `data:image/gif;base64,${btoa("GIF89a")}`, question: "What is it?" },
  };
  for (const [name, args] of Object.entries(calls)) {
    await assert.rejects(t.call(name, args), { message: /^(?!.*hush).*Bad key: .*\[secret / }, name);
  }
});
