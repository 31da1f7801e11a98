import assert from "node:assert/strict";
import { compileSchema } from "../../runtime/tool/json_schema.ts";

const ID = 2n ** 60n;

/** Each schema, with values that fit it and values that do not. */
const CASES = {
  "distinct large integers": [{ uniqueItems: true }, [[ID, ID + 1n, ID + 2n, -ID, -ID - 1n]], [[ID + 1n, ID + 1n]]],
  "a large constant": [{ enum: [ID + 1n, 10n ** 18n] }, [ID + 1n, 1e18], [ID, ID + 2n, 1]],
  "the bounds of int64": [
    { type: ["integer", "null"], minimum: -(2n ** 63n), maximum: 2n ** 63n - 1n },
    [2n ** 63n - 1n, -(2n ** 63n), 0],
    [2n ** 63n, -(2n ** 63n) - 1n, 10n ** 400n, -(10n ** 400n)],
  ],
  "large multiples": [{ multipleOf: 3 }, [3n * 2n ** 64n, 9, "x"], [3n * 2n ** 64n + 1n, 10]],
  "large multiples of a fraction": [{ multipleOf: 2.5 }, [5n * 2n ** 64n, 7.5], [5n * 2n ** 64n + 1n]],
  "needless escapes": [{ pattern: String.raw`^\d{3}\-\_\\\p{L}$` }, ["555-_\\é"], ["555_\\é"]],
  "a hyphen beside a class": [{ pattern: String.raw`^[\w-.]+\@[a-c]$` }, ["a-b.c@b"], ["a,b@b", "a@-"]],
  "such a pattern for names": [{ patternProperties: { "^x\\-": { type: "integer" } } }, [{ x: "" }], [{ "x-": "" }]],
  "nullable": [{ items: { type: "string", enum: ["a"], nullable: true } }, [["a", null]], [["b"], [1]]],
  "boolean bounds": [{ minimum: 0, exclusiveMinimum: true, maximum: 1, exclusiveMaximum: false }, [0.5, 1], [0, 2]],
  "keywords that are null": [{ items: null, type: null, properties: { a: { const: null } } }, [[1]], [{ a: 1 }]],
  "annotations that look like schemas": [
    { type: "object", example: { type: "car", id: 1 }, "x-ui": { type: "slider", id: 1, pattern: "(" } },
    [{}],
    [1],
  ],
  "a reference through unknown keywords": [
    { $ref: "#/components/schemas/A~1B", components: { schemas: { "A/B": { type: "string", format: "date" } } } },
    ["soon"],
    [1],
  ],
  "a dependency that is named like a keyword": [{ dependencies: { format: ["b"] } }, [{ b: 1 }], [{ format: 1 }]],
  "names that every object has": [
    { properties: { constructor: { type: "string" } }, required: ["toString"] },
    [{ toString: 1 }],
    [{}, { toString: 1, constructor: 1 }],
  ],
  "a lone surrogate in a name": [{ additionalProperties: { type: "integer" } }, [{ "\ud800": 1 }], [{ "\ud800": "" }]],
};

Deno.test("compileSchema follows the schemas that programs generate", () => {
  for (const [name, [schema, fitting, others]] of Object.entries(CASES)) {
    const check = compileSchema(schema);

    for (const value of fitting) assert.equal(check(value), undefined, name);
    for (const value of others) assert.equal(typeof check(value), "string", `${name}: ${Deno.inspect(value)}`);
  }
});

Deno.test("compileSchema reports names and integers as they were given", () => {
  assert.equal(
    compileSchema({ additionalProperties: { maximum: ID } })({ "a/#b": ID + 1n }),
    `a/#b: ${ID + 1n} is greater than ${ID}.`,
  );
});

Deno.test("compileSchema refuses a keyword whose value it could not follow", () => {
  for (
    const [schema, message] of [
      [{ minimum: "1" }, "minimum must be a number."],
      [{ items: "string" }, "items must be a schema."],
      [{ anyOf: [null] }, "anyOf must be a list of schemas."],
      [{ dependentRequired: { a: "b" } }, "dependentRequired must map each name to a list of names."],
      [{ pattern: "\\-(" }, /\/\\-\(\/u/],
    ]
  ) assert.throws(() => compileSchema(schema), { message });
});
