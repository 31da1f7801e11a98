// Check the workspace's slugify helper against some tricky titles.
const assert = require("node:assert/strict");
const { slugify } = require("./lib/slug.cjs");

const cases = [["Hello, World!", "hello-world"], ["Café crème", "cafe-creme"], ["  2024 / Q2 ", "2024-q2"], ["Straße", "strasse"]];

function check([input, expected]) {
  try {
    assert.equal(slugify(input), expected);
    return `ok   ${input.trim()}`;
  } catch (error) {
    return `FAIL ${input}: got ${error.actual}, wanted ${error.expected}`;
  }
}

if (require.main === module) console.log(cases.map(check).join("\n"));
