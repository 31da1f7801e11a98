import assert from "node:assert/strict";
import * as fc from "fast-check";
import { splitMessage } from "../../../backends/messaging/split_message.ts";

const bytesIn = (text) => new TextEncoder().encode(text).length;

Deno.test("splitMessage cuts at paragraphs, then lines, words and graphemes", () => {
  assert.deepEqual(splitMessage("one two\n\nab\ncd ef gh", 16), ["one two\n\n", "ab\ncd ef gh"]);
  assert.deepEqual(splitMessage("one two\nab cd ef gh", 16), ["one two\n", "ab cd ef gh"]);
  assert.deepEqual(splitMessage("one two three", 9), ["one two ", "three"]);
  assert.deepEqual(splitMessage("👩‍👩‍👧👩‍👩‍👧", 12), ["👩‍👩‍👧", "👩‍👩‍👧"]);
  assert.deepEqual(splitMessage("👩‍👩‍👧", 4), ["👩‍", "👩‍", "👧"]);
  assert.deepEqual(splitMessage("你好。再见了", 15, bytesIn), ["你好。", "再见了"]);
});

Deno.test("splitMessage gives no blank part", () => {
  assert.deepEqual(splitMessage(" \n", 4), []);
  assert.deepEqual(splitMessage("abcd\n", 4), ["abc", "d\n"]);
  assert.deepEqual(splitMessage(`a${" ".repeat(11)}b`, 4), ["a   ", "b"]);
});

Deno.test("splitMessage keeps within the limit and loses nothing", () => {
  const piece = fc.constantFrom("a", "word ", "b\n", "c\r\n\r\n", "汉", "。", "😀", "é", "🇨🇳");

  fc.assert(fc.property(fc.array(piece, { size: "medium" }), fc.integer({ min: 16, max: 60 }), (pieces, limit) => {
    const parts = splitMessage(pieces.join(""), limit, bytesIn);

    assert.equal(parts.join(""), pieces.join(""));
    assert.deepEqual(parts.filter((part) => bytesIn(part) > limit || !part.trim() || !part.isWellFormed()), []);
  }));
});
