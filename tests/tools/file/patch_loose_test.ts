import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { suite } from "../../support/suite.ts";

let t;
const test = suite("patch without an exact match", async () => t = await testRuntime());

async function patched(before, args) {
  await Deno.writeTextFile(`${t.workspace}/a`, before);
  await t.call("patch", args);
  return await Deno.readTextFile(`${t.workspace}/a`);
}
const replaced = (before, old_string, new_string) => patched(before, { path: "a", old_string, new_string });

const LOOP = "def f(n):\n    while n: \n        n -= 1\n";
const NESTED = "class A:\n    def f():\n        a = 1 \n        b = 2\n";

test("a stray space in the file changes nothing about where the new lines go", async () => {
  const cases = [
    [LOOP, "while n:\n        n -= 1", "while n:\n        n -= 1\n    done()"],
    [LOOP, "while n:\n        n -= 1\n", "while n:\n        n -= 1\n\ndone()\n"],
    [LOOP, "  while n:\n        n -= 1", "  start()\n    while n:\n        if n:\n            n -= 1"],
    [LOOP, "    while n:\n        n -= 1", "    while n:\n        n -= 1\n    done()"],
    [NESTED, "a = 1\n        b = 2", "a = 1\n        b = 3\n    c = 4"],
    ["f {\n\tif a { \n\t\tb\n\t}\n}\n", "if a {\n\t\tb\n\t}\n}", "if a {\n\t\tb\n\t}\n\tc\n}"],
  ];

  for (const [before, old, replacement] of cases) {
    assert.equal(await replaced(before, old, replacement), before.replace(" \n", "\n").replace(old, replacement));
  }
});

test("text that is shifted, or indented by another width, takes the file's indentation", async () => {
  const cases = [
    [LOOP, "while n:\n    n -= 1", "while n:\n    n -= 1\ndone()", "    while n:\n        n -= 1\n    done()\n"],
    [LOOP, "while n:\n  n -= 1", "while n:\n  if n:\n    g()", "    while n:\n        if n:\n            g()\n"],
    [LOOP, "  while n:\n    n -= 1", "  while n:\n    g()\nh()", "    while n:\n        g()\nh()\n"],
    [LOOP, "while  n:", "while m:", "    while m:\n        n -= 1\n"],
    [LOOP, "n  -= 1\n", "", "    while n: \n"],
    [NESTED, "    a = 1\n    b = 2", "    if a:\n      b = 2", "    def f():\n        if a:\n            b = 2\n"],
    [NESTED, "    a = 1\n    b = 2", "    if a:\n        b = 2", "    def f():\n        if a:\n            b = 2\n"],
    ["f {\n\ta\n\t\tb\n", "    a\n        b", "    /*\n     */\n    a", "\t/*\n\t */\n\ta\n"],
  ];

  for (const [before, old, replacement, after] of cases) {
    assert.equal(await replaced(before, old, replacement), before.replace(/\n.*/s, "\n") + after);
  }
});

test("a new line that could belong at two depths is refused", async () => {
  const done = "while n:\n        n -= 1\n    done()";
  const cases = [
    [LOOP, "n  -= 1", "n -= 1\n    done()"],
    [LOOP, "while n:\n    n -= 1", "while n:\n    n -= 1\n  done()"],
    [LOOP, "      while n:\n        n -= 1", `      ${done}`],
    ["def f(n):\n  while n:\n    n -= 1\n", "while n:\n        n -= 1", done],
    ["def f(n):\n\twhile n:\n\t\tn -= 1\n", "while n:\n        n -= 1", done],
    ["def f(n):\n  while n:\n    n -= 1\n", "while n:\n        n -= 1", "start()\n    done()"],
    [NESTED, "    a = 1\n    b = 2", "    a = 1\ndone()"],
    ["a\nb\n", "a\n    b", "if a:\n    done()"],
  ];
  const message = /indentation of the new line "done\(\)" cannot be known/;

  for (const [before, old, replacement] of cases) {
    await assert.rejects(replaced(before, old, replacement), { message }, old);
    assert.equal(await Deno.readTextFile(`${t.workspace}/a`), before);
  }
  const patch = "*** Update File: a\n while n:\n         n -= 1\n+    done()\n";
  await assert.rejects(patched(LOOP, { patch }), { message });
});

test("the error shows the nearest line, and the character that differs", async () => {
  const long = `${"word ".repeat(100)}total = price – tax; ${"word ".repeat(100)}`;
  const file = `}\nsay("it’s done")\n}\nif ready:\n    go(1)\nif ready:\n    stop(2)\n    end()\n${long}\n`;
  const cases = [
    [
      `say("it's done")`,
      `line 2 is "say(\\"it’s done\\")"`,
      `8, the file has "’" (U+2019) where you have "'" (U+0027)`,
    ],
    ["it's done", "line 2 is", `8, the file has "’"`],
    ["if ready:\n    stop(3)\n    end()", `line 7 is "    stop(2)", not "    stop(3)"`, `10, the file has "2"`],
    ["ready:\n  stop(2);", "line 7 is", `12, the file has the end of the line where you have ";"`],
    ["total = price - tax", "word total = price – tax; word", `515, the file has "–" (U+2013)`],
  ];

  for (const [old, line, column] of cases) {
    const { message } = await replaced(file, old, "x").catch((error) => error);
    assert.ok(message.includes(line) && message.includes(`At column ${column}`) && message.length < 500, message);
  }
  await assert.rejects(patched(file, { patch: "*** Update File: a\n if ready:\n-    stop(3)\n+    x\n" }), {
    message: /Hunk 1 was not found: line 7 is .* At column 10/,
  });
});
