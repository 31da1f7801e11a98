import assert from "node:assert/strict";
import * as fc from "fast-check";
import { readHtml } from "../../backends/extract/read_html.ts";
import { toMarkdown } from "../../backends/extract/to_markdown.ts";
import { fuzz, soup } from "./fuzz.ts";

const TAGS = "p div b a ul ol li table tr td th caption pre code h1 blockquote main article nav svg frameset".split(
  " ",
);
const PIECES = [
  ...TAGS.flatMap((tag) => [`<${tag}>`, `</${tag}>`]),
  ...['<a href="javascript:hidden">', '<a href="//[">', '<img src="a b" alt="]">', '<base href="::">', "<br>"],
  ...['<td colspan="999999999" rowspan="0">', '<ol start="-1e9">', "<script>hidden</script>", "<!-- hidden -->"],
  ...["word ", "word ", "word ", "|", "`", "&amp;", "\n"],
];

fuzz("any markup gives Markdown of a like size, without its scripts", 60, soup(PIECES), fc.nat(1), (html, repeats) => {
  const page = html.repeat(1 + repeats);
  const { content } = readHtml(page, "http://site.test/");

  assert.doesNotMatch(content, /hidden|undefined|NaN|\[object/);
  assert.ok(content.length <= 100 * page.length, `${page.length} characters became ${content.length}.`);
});

Deno.test("text of no declared type that starts with many comments is not taken for HTML, nor for long", async () => {
  const content = `${"<!-- a -->".repeat(90)}text`;
  const source = { url: "http://site.test/", contentType: "", bytes: new TextEncoder().encode(content) };

  assert.deepEqual(await toMarkdown(source), { title: "", content });
});
