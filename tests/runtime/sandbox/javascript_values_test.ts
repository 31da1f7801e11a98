/** What becomes of a script's values, and of scripts in other shapes than a list of statements. */

import assert from "node:assert/strict";
import { inspect } from "node:util";
import { testRuntime } from "../../support/runtime.ts";
import { suite } from "../../support/suite.ts";
import { echo, fail } from "../../support/tools.ts";

let t;
const test = suite("JavaScript's values and shapes", async () => t = await testRuntime({ tools: [echo, fail] }));

async function outcomeOf(code, options) {
  const { error, result, result_repr } = await t.js(code, options);
  assert.equal(error, null, code);
  return [result, result_repr];
}

test("JavaScript: a result that JSON cannot hold is printed as in Node", async () => {
  const values = [
    () => new Map([["a", { n: 1 }]]),
    () => ({ s: new Set([1]), n: 2 }),
    () => [NaN, -Infinity],
    () => ({ a: { b: { c: { d: new Set(["deep"]) } } } }),
    () => ({ pattern: /a/g, bytes: new Uint8Array(2) }),
    () => ({ total() {} }),
    () => Symbol("s"),
    () => new Date(NaN),
    () => new URLSearchParams("a=1"),
    () => ((list) => (list.push(list, list), list))([]),
  ];
  for (const make of values) {
    assert.deepEqual(await outcomeOf(`(${make})()`), [null, inspect(make(), { depth: 20 })]);
  }
});

test("JavaScript: errors and promises in a result are shown", async () => {
  const [result, repr] = await outcomeOf("await Promise.allSettled([tools.echo({ a: 1 }), tools.fail()])");
  assert.equal(result, null);
  assert.match(repr, /value: { a: 1 }.*reason: ToolError: it broke\n.*code: 'failed'/s);

  assert.match((await outcomeOf("new RangeError('far')"))[1], /^RangeError: far\n/);
  assert.deepEqual(await outcomeOf("[tools.echo({ a: 1 })]"), [null, "[ Promise { { a: 1 } } ]"]);
  assert.match((await t.js("[tools.fail()]")).error, /^ToolError: it broke/);
});

test("JavaScript: a result that has a JSON form gets both, and JSON data is not printed", async () => {
  const cases = [
    ["({ at: new Date(0) })", { at: "1970-01-01T00:00:00.000Z" }, "{ at: 1970-01-01T00:00:00.000Z }"],
    ["class Point { x = 1 }\nnew Point()", { x: 1 }, "Point { x: 1 }"],
    ["({ a: undefined, b: [undefined], c: Object.groupBy([1], String) })", { b: [null], c: { 1: [1] } }, null],
    ["const row = [0]; Array(20).fill().reduce((inner) => [inner], [row, row]).flat(20)", [[0], [0]], null],
    ["undefined", null, null],
  ];
  for (const [code, ...expected] of cases) assert.deepEqual(await outcomeOf(code), expected);
});

test("JavaScript: an argument that JSON cannot hold fails the call before it is made", async () => {
  const cases = {
    "{ ids: new Set([1]) }": "args.ids is an instance of Set, which is not JSON data. Write [...set].",
    "new Map()": "args is an instance of Map, which is not JSON data. Write Object.fromEntries(map).",
    "{ rows: [{ n: 0 / 0 }] }": "args.rows[0].n is NaN, which is not JSON data.",
    "{ text: (async () => 1)() }": "args.text is a Promise, which is not JSON data. `await` is missing.",
    "{ at: new Date('no') }": "args.at is an invalid Date, which is not JSON data.",
    "{ text: ''.trim }": "args.text is a function, which is not JSON data.",
    "{ a: { toJSON: () => Infinity } }": "args.a is Infinity, which is not JSON data.",
  };
  for (const [args, problem] of Object.entries(cases)) {
    const { error, error_code, tool_calls_made } = await t.js(`await tools.echo(${args})`);
    assert.deepEqual(
      [error.split("\n")[0], error_code, tool_calls_made],
      [`ToolError: The arguments of echo cannot be sent: ${problem}`, "invalid_arguments", 0],
    );
  }

  const [sent] = await outcomeOf("await tools.echo({ at: new Date(0), url: new URL('a:b'), absent: undefined })");
  assert.deepEqual(sent, { at: "1970-01-01T00:00:00.000Z", url: "a:b" });
});

test("JavaScript: a script that is a function, or exports one, is called once", async () => {
  const body = "{ return (await tools.echo({ n: 1 })).n }";
  const scripts = [
    `async () => ${body}`,
    `// A comment.\n(async () => ${body}); // Another.`,
    `/* A comment. */ async function () ${body}`,
    `async function main() ${body}`,
    `import "path"\nexport const main = async () => ${body}`,
    `export default async () => ${body}`,
    `export default (async function () ${body})`,
    `export default async function () { return await later() }\nconst later = async () => ${body}`,
    `export\ndefault async function main() ${body}\nexport const unused = 2`,
    `async function main() ${body}\nexport default main;`,
    `export default async function main() ${body}\nawait main()`,
    `export default (await tools.echo({ n: 1 })).n`,
    `(async () => ${body})()`,
  ];
  for (const language of ["javascript", "typescript"]) {
    for (const code of scripts) {
      const { error, result, tool_calls_made } = await t.js(code, { language });
      assert.deepEqual([code, error, result, tool_calls_made], [code, null, 1, 1]);
    }
  }

  const { error } = await t.js(
    'import {\n  join,\n} from "path";\nexport default () => {\n  throw new Error("no");\n}',
  );
  assert.match(error, /^Error: no\n {4}at .*<script>:5\)?\n/);
});

test("JavaScript: the built-ins that are given whole arrays take 100,000 arguments", async () => {
  const [result] = await outcomeOf(`const items = Array.from({ length: 100_000 }, (_, n) => n), copy = [];
[
  Math.max(...items), Math.min(5, ...items.toReversed(),), Math.max.apply(null, items), (copy).push(...items),
  copy.at(-1), String.fromCharCode(...new Uint8Array(100_000).fill(97)) === "a".repeat(100_000),
  Number.isNaN(Math.max(...items, NaN)), [async () => {}].map((f) => f)[0]().constructor.name, [1].slice().push(...[2]),
]`);
  assert.deepEqual(result, [99_999, 0, 99_999, 100_000, 99_999, true, true, "Promise", 2]);
});

test("JavaScript: RegExp.$1 works where the code names it, and fails by name elsewhere", async () => {
  assert.equal((await t.js('/(a)/.test("a") && RegExp.$1')).result, "a");
  assert.match((await t.js('/(a)/.test("a") && Reflect.get(RegExp, "$1")')).error, /^TypeError: RegExp\.\$1 is not/);
});
