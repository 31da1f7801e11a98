import { testAgent } from "../support/agent.ts";
import { manyTools } from "../support/many_tools.ts";
import { referenceServer } from "../support/mcp.ts";
import { lastResults } from "../support/model_server.ts";
import { scratchFolder, testRuntime } from "../support/runtime.ts";
import { inTurns, mean, succeeded } from "./timing.ts";

const CALLS = 50;
const FILE_BYTES = 2000;
const READ = "mcp_files_read_text_file";

export async function* mcp() {
  yield* withManyTools();
  yield* pipeline();
}

async function* withManyTools() {
  await using few = await testRuntime({ toolsets: [], tools: manyTools(10) });
  await using many = await testAgent(["Ok."], { tools: manyTools(1000) });

  const clean = (t) => () => mean(300, () => succeeded(t.python("print(1)")));
  const [withTen, withThousand] = await inTurns(5, clean(few), clean(many));
  yield {
    work: "Clean run with 1,000 tools",
    value: withThousand,
    unit: "ms",
    baseline: { name: "with 10", value: withTen },
    atMost: 1.2,
  };

  await many.ask("Hello");
  yield {
    work: "First request with 1,000 tools",
    value: kilobytes(many.requests[0].body),
    unit: "kB",
    baseline: { name: "limit", value: 12 },
    atMost: 1,
  };
}

/** Each file names the next, so no call can be made before the last has answered. The answer is in the last file. */
async function* pipeline() {
  const files = Array.from(
    { length: CALLS },
    (_, n) => [`${n}.txt`, `${n + 1}.txt\n`.padEnd(FILE_BYTES, "some text ")],
  );
  await using folder = await scratchFolder(Object.fromEntries(files));
  const config = { mcp_servers: { files: referenceServer("filesystem", [folder.path]) } };

  async function converse(toolsets, reply) {
    await using t = await testAgent(reply, { config, toolsets });
    const { answer } = await t.ask("Follow the files from 0.txt, and say where the fiftieth leads.");
    if (answer !== `${CALLS}.txt`) throw new Error(`The answer was ${answer}.`);

    const sizes = t.requests.map(({ body }) => kilobytes(body));
    return { turns: sizes.length, last: sizes.at(-1), all: sizes.reduce((sum, size) => sum + size) };
  }

  const direct = await converse(["mcp-files"], (request) => {
    const name = request.turn === 0 ? "0.txt" : lastResults(request)[0].result.split("\n")[0];
    return request.turn < CALLS ? { calls: [[READ, { path: `${folder.path}/${name}` }]] } : name;
  });

  const code =
    `name = "0.txt"\nfor _ in range(${CALLS}):\n    name = tools.${READ}(path=f"${folder.path}/{name}")["result"].split()[0]\nname`;
  const scripted = await converse(
    ["mcp-files", "code_execution"],
    (request) => request.turn === 0 ? { calls: [["execute_code", { code }]] } : lastResults(request)[0].result,
  );

  const rows = { turns: ["model turns", ""], last: ["context at the end", "kB"], all: ["context sent in all", "kB"] };
  for (const [key, [what, unit]] of Object.entries(rows)) {
    yield {
      work: `${CALLS} MCP calls as one script: ${what}`,
      value: scripted[key],
      unit,
      baseline: { name: "as direct calls", value: direct[key] },
    };
  }
}

function kilobytes(body) {
  return new TextEncoder().encode(JSON.stringify(body)).length / 1000;
}
