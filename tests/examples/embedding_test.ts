import assert from "node:assert/strict";
import { join } from "node:path";
import { testCli } from "../support/cli.ts";
import { imagesIn, PNG } from "../support/displays.ts";
import { modelServer } from "../support/model_server.ts";

const code = 'display("a.png"); (await tools.read_file({ path: "a.txt" })).content.length';

/** It answers with the results of its two calls, of which the second is not valid. */
function script({ turn, messages }) {
  if (turn === 0) {
    return { whole: true, calls: [["execute_code", { code, language: "javascript" }], ["describe_tools", {}]] };
  }

  const results = messages.filter(({ role }) => role === "tool");
  const [run, refusal] = (results.length > 0 ? results : messages.at(-1).content).map(({ content }) =>
    JSON.parse(content[0].text ?? content)
  );
  return { whole: true, text: `${run.result} ${refusal.error_code}` };
}

for (const example of ["with_ai_sdk", "with_openai", "with_anthropic"]) {
  Deno.test(`examples/${example}.ts gives a model execute_code`, async () => {
    await using server = modelServer(script);
    await using t = await testCli({ files: { "a.txt": "hello", "a.png": Uint8Array.fromBase64(PNG) } });

    const env = {
      TALARIA_HOME: t.home,
      MODEL: "m",
      OPENAI_BASE_URL: server.url,
      ANTHROPIC_BASE_URL: new URL(server.url).origin,
    };
    const args = ["run", "-A", join(import.meta.dirname, `../../examples/${example}.ts`), "How long?"];
    const { stdout, stderr } = await new Deno.Command(Deno.execPath(), { args, env, cwd: t.workspace }).output();

    assert.equal(new TextDecoder().decode(stdout), "5 invalid_arguments\n", new TextDecoder().decode(stderr));
    assert.deepEqual(imagesIn(server.requests[1].body), [PNG]);
    assert.deepEqual(server.requests[0].body.tools.map((tool) => (tool.function ?? tool).name), [
      "execute_code",
      "search_tools",
      "describe_tools",
    ]);
  });
}
