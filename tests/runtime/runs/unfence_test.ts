import assert from "node:assert/strict";
import { testCli } from "../../support/cli.ts";
import { testRuntime } from "../../support/runtime.ts";
import { suite } from "../../support/suite.ts";

let t;
const test = suite("scripts in a Markdown fence", async () => t = await testRuntime());

test("a fenced script runs, in the language of its tag", async () => {
  const scripts = [
    "```python\nlen('ab')\n```",
    "```\nlen('ab')\n```\n",
    "\ufeff\n\n```Py title=x\r\nlen('ab')\r\n```  \r\n\r\n",
    "  ~~~~ python3\n  if True:\n      n = 2\n  n\n  ~~~~~",
    "```js\n'ab'.length\n```",
    "```typescript\nconst n: number = 2;\nn\n```",
  ];
  for (const code of scripts) assert.equal((await t.python(code)).result, 2, code);
});

test("the caller's language outranks the tag", async () => {
  assert.equal((await t.js("```text\n'ab'.length\n```")).result, 2);
});

test("a fence inside a string is left alone", async () => {
  const code = 'text = """\n```js\n1\n```\n"""\ntext';

  for (const script of [code, `\`\`\`python\n${code}\n\`\`\``]) {
    assert.equal((await t.python(script)).result, "\n```js\n1\n```\n");
  }
});

test("line numbers are those of the text that was sent", async () => {
  assert.match((await t.python("\n```python\nn = 0\n1 / n\n```")).error, /line 4, in <module>\n {4}1 \/ n\n/);
  assert.match((await t.python("```js\nconst n = null;\nn.x;\n```")).error, /:3\b/);
});

test("a fence that is unclosed, empty or of another language is refused", async () => {
  const refusals = [
    ["```python\nprint('cut sh", /last line is not ```/],
    ["````python\nprint(1)\n```", /last line is not ````/],
    ["```python\n\n```", /blank/],
    ["```bash\nls\n```", /"bash", but a script is python, javascript or typescript/],
  ];

  for (const [code, message] of refusals) {
    const run = await t.python(code);
    assert.deepEqual([run.error_code, run.output], ["invalid_arguments", ""]);
    assert.match(run.error, message);
  }
});

test("the tag counts in execute_code and on the command line's stdin", async () => {
  const code = "```js\nconsole.log(typeof 1)\n```\n";
  await using cli = await testCli();

  assert.equal((await t.call("execute_code", { code })).output, "number\n");
  assert.equal((await cli.run(["run", "-"], code)).stdout, "number\n");
});
