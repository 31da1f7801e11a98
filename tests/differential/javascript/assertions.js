const assert = require("node:assert");

class Point {
  x = 1;
}
class Other {
  x = 1;
}
const ring = () => ((node) => node.next = node)({});
const shared = Symbol("shared");

const pairs = [
  [{ a: [1, { b: undefined }] }, { a: [1, {}] }],
  [new Point(), new Point()],
  [new Point(), new Other()],
  [Object.create(null), {}],
  [new Map([[{ k: 1 }, new Set([1, 2])]]), new Map([[{ k: 1 }, new Set([2, 1])]])],
  [[NaN, 0], [NaN, -0]],
  [1, "1"],
  [2n, 2n],
  [new Date(1), new Date(2)],
  [/a/g, /a/g],
  [new RangeError("a"), new RangeError("a")],
  [new Error("a"), new Error("b")],
  [Buffer.from("a"), Buffer.from("a")],
  [Buffer.from("a"), Uint8Array.of(97)],
  [ring(), ring()],
  [{ [shared]: ring }, { [shared]: ring }],
  [() => {}, () => {}],
];

async function outcome(action) {
  try {
    await action();
    return "passes";
  } catch (error) {
    return error instanceof assert.AssertionError ? error.code : error.name;
  }
}

for (const [actual, expected] of pairs) {
  const methods = ["equal", "strictEqual", "deepEqual", "deepStrictEqual", "notDeepStrictEqual"];
  console.log(...await Promise.all(methods.map((name) => outcome(() => assert[name](actual, expected)))));
}

const boom = () => {
  throw Object.assign(new TypeError("boom"), { code: 7 });
};
for (
  const expected of [
    undefined,
    TypeError,
    RangeError,
    /boom/,
    /no/,
    { code: 7, message: /^b/ },
    { code: 8 },
    () => true,
  ]
) {
  console.log(
    await outcome(() => assert.throws(boom, expected)),
    await outcome(() => assert.rejects(Promise.resolve().then(boom), expected)),
  );
}

const failures = [
  () => assert(0, "own words"),
  () => assert.strict.equal(1, 2),
  () => assert.equal(1, 2),
  () => assert.match("a", /b/),
  () => assert.throws(() => {}, TypeError),
  () => assert.doesNotThrow(boom),
  () => assert.ifError(new Error("e")),
  () => assert.fail(),
];
for (const action of failures) {
  try {
    action();
  } catch ({ message, operator }) {
    console.log(operator, message);
  }
}
