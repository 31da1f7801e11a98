import assert from "node:assert/strict";
import manifest from "../../deno.json" with { type: "json" };
import { testCli } from "../support/cli.ts";

Deno.test("--version and --help print to stdout", async () => {
  await using cli = await testCli();
  assert.deepEqual(await cli.run(["--version"]), { code: 0, stdout: `${manifest.version}\n`, stderr: "" });

  const help = await cli.run(["run", "--help"]);
  assert.equal(help.code, 0);
  assert.match(help.stdout, /Usage: talaria run[^]*--timeout[^]*--workspace/);
});

const MISTAKES = [
  [[], /Usage: talaria/],
  [["rnu"], /Did you mean run\?/],
  [["run"], /missing required argument 'file'/],
  [["run", "a.py", "--jsno"], /Did you mean --json\?/],
  [["run", "absent.py"], /The script absent.py does not exist/],
  [["run", "."], /Cannot read \.: Is a directory/],
  [["run", "notes.txt"], /Add --language/],
  [["run", "a.py", "--language", "ruby"], /no language "ruby"/],
  [["run", "a.py", "--timeout", "5s"], /--timeout takes seconds, above 0 and at most \d+/],
  [["run", "a.py", "--inputs", "[1]"], /--inputs must be a JSON object/],
  [["run", "latin1.py"], /latin1.py:2: This is not valid UTF-8/],
  [["call", "terminal", "{cmd: ls}"], /The arguments must be a JSON object/],
  [["tools", "lst"], /no command "tools lst"/],
  [["tools", "list", "--toolsets", "fiel"], /fiel.*file/],
  [["tools", "list", "--platform", "hermes-clu"], /hermes-cli/],
  [["tools", "list", "--workspace", "absent"], /absent/],
  [["tools", "list", "--config", "absent.yaml"], /absent.yaml does not exist/],
  [["tools", "list", "--config", "bad.yaml"], /bad.yaml:2: terminal.timeout: Expected a number/],
];

Deno.test("a user's mistake exits with 2, and is explained without a stack trace", async () => {
  const latin1 = Uint8Array.of(0x0a, 0x23, 0xe9, 0x0a);
  const files = { "a.py": "", "notes.txt": "", "latin1.py": latin1, "bad.yaml": "terminal:\n  timeout: soon\n" };
  await using cli = await testCli({ files });

  for (const [args, message] of MISTAKES) {
    const { code, stdout, stderr } = await cli.run(args);

    assert.match(stderr, message);
    assert.doesNotMatch(stderr, /^\s+at /m);
    assert.deepEqual({ args, code, stdout }, { args, code: 2, stdout: "" });
  }
});
