import assert from "node:assert/strict";
import * as fc from "fast-check";
import { editDotenv, parseDotenv } from "../../runtime/config/dotenv.ts";
import { fuzz, fuzzTime, soup } from "./fuzz.ts";

const PIECES = ["A=", "B=", "\nA=", "\nB=", "export ", "A", "=", ..."\n \t#'\"\\$é"];

fuzz("setting one name in any sound .env changes no other", 400, soup(PIECES, 10), soup(PIECES, 5), (text, value) => {
  const { values, badLines } = parseDotenv(text);
  fc.pre(badLines.length === 0);

  const edited = editDotenv(text, "A", value);
  assert.deepEqual(parseDotenv(edited), { values: { ...values, A: value }, badLines: [] });
  assert.equal(editDotenv(edited, "A", value), edited);
});

fuzzTime("a long .env is read in bounded time", 10, PIECES, parseDotenv);
