import assert from "node:assert/strict";
import { decodeText } from "../../../runtime/config/read_text.ts";
import { utf16, utf32 } from "../../tools/file/workspace_files.ts";

Deno.test("decodeText reads UTF-16 without a byte order mark, even if little of it is ASCII", () => {
  const text = "# 茶叶是中国的传统饮品";
  for (const bytes of [utf16(text), utf16(text, false)]) assert.equal(decodeText(bytes, "a"), text);
});

Deno.test("decodeText names the cause and the remedy for text that it cannot read", () => {
  assert.throws(() => decodeText(utf32("\uFEFFtea"), "a"), { message: "a: This is UTF-32. Save the file as UTF-8." });
  // These bytes are valid UTF-8 too.
  assert.throws(() => decodeText(utf16("Привет"), "a"), {
    message: "a: This is binary data, or UTF-16 without a byte order mark. Save the file as UTF-8.",
  });
});
