import assert from "node:assert/strict";
import iconv from "iconv-lite";
import { readHtml } from "../../../backends/extract/read_html.ts";
import { toMarkdown } from "../../../backends/extract/to_markdown.ts";
import { testRuntime } from "../../support/runtime.ts";
import { mockServer } from "../../support/stand_in.ts";

const ARTICLE = `<!doctype html><title>Tea &amp; time</title><base href="/docs/"><style>p { color: red }</style>
<header><a href="/">Shop</a></header><nav><a href="/prices">Prices</a></nav><div class="cookie-banner">Accept</div>
<main><h1>Tea <a href="#tea">¶</a></h1><div class="ad">Buy now</div>
<p>See <a href="more(1)?a=1&amp;b=2">more</a>, <em>snake_case</em> and <img src="/i.png" alt="a pot">.
<table><caption>Heat</caption><tr><th>Kind<th>°C<tr><td rowspan=2>Green | white<td>70<tr><td><b>80</b></table>
<pre><code class="language-py">if a &lt; b:\n    print("\`\`\`")  <span class="comment"># *both*</span></code></pre>
<ol start=3><li>Boil<ul><li>slowly</ul><li>Pour</ol><p hidden>Unseen<aside>Mind the steam.</aside></main>
<aside>Also read</aside><footer>© Shop</footer><script>track()</script>`;

const MARKDOWN = `# Tea

See [more](https://tea.test/docs/more%281%29?a=1&b=2), *snake_case* and ![a pot](https://tea.test/i.png).

Heat

| Kind | °C |
| --- | --- |
| Green \\| white | 70 |
| Green \\| white | **80** |

\`\`\`\`py
if a < b:
    print("\`\`\`")  # *both*
\`\`\`\`

3. Boil
   - slowly
4. Pour

Mind the steam.`;

/** A million bytes, which take minutes to parse. */
const DEEP = "<div>".repeat(200_000);

const contentOf = (html) => readHtml(html, "https://tea.test/a/b").content;

/** A PDF with one line of text on each page. Readers rebuild the table of offsets that it lacks. */
function pdfOf(...lines) {
  const pages = lines.flatMap((line, index) => {
    const drawing = `BT /F 12 Tf 10 50 Td (${line}) Tj ET`;
    return [
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 200 99] /Contents ${5 + 2 * index} 0 R ` +
      "/Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >> >>",
      `<< /Length ${drawing.length} >>\nstream\n${drawing}\nendstream`,
    ];
  });
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Count ${lines.length} /Kids [${lines.map((_, index) => `${4 + 2 * index} 0 R`).join(" ")}] >>`,
    "<< /Title (Report) >>",
    ...pages,
  ];
  const body = objects.map((object, index) => `${index + 1} 0 obj\n${object}\nendobj\n`).join("");
  return `%PDF-1.4\n${body}trailer\n<< /Root 1 0 R /Info 3 0 R >>\n%%EOF`;
}

Deno.test("a page becomes Markdown with its tables, code and links, and without its furniture", () => {
  assert.deepEqual(readHtml(ARTICLE, "https://tea.test/a/b"), { title: "Tea & time", content: MARKDOWN });
});

Deno.test("nothing that a page says is lost for the way that it is built", () => {
  const expected = {
    "just text": "just text",
    "<H1>Up</H1><P><A HREF=c>link</A><PRE>  a\n  b</PRE>": "# Up\n\n[link](https://tea.test/a/c)\n\n```\n  a\n  b\n```",
    "<article><header>By A</header>One</article><article>Two, which is longer</article>":
      "By A\n\nOne\n\nTwo, which is longer",
    "<ul><li><a href=/1>One</a><li><a href=/2>Two</a></ul>": "- [One](https://tea.test/1)\n- [Two](https://tea.test/2)",
    "<div class=sidebar><h1>All</h1>of it</div>": "# All\n\nof it",
    "<p>A manual on many things.<section id=cookies><h2>Cookies</h2>Yes</section>":
      "A manual on many things.\n\n## Cookies\n\nYes",
    "<div id=menu><a href=/>The way home</a></div><div>Hi</div><div id=footer>Us</div>": "Hi",
    "<table><tr><td><table><tr><td>a<td>b</table><td>beside</table>": "| a | b |\n| --- | --- |\n\nbeside",
    "<main>A long page on privacy, and more.<div id=consent><h2>3. Your consent</h2>Yes</div></main>":
      "A long page on privacy, and more.\n\n## 3. Your consent\n\nYes",
    "<p>A long page on tea, and on more.<div id=cookie-banner><h2>We use cookies</h2>Accept</div>":
      "A long page on tea, and on more.",
    "<table><tr><th>A<th>B<th>C<tr><td class=share>65%<td style='visibility: hidden'>1<td><a class=nav href=/c>c</a></table>":
      "| A | B | C |\n| --- | --- | --- |\n| 65% |  | [c](https://tea.test/c) |",
    "<table><tr><td>Chrome<td class=share>65%</table>": "| Chrome | 65% |\n| --- | --- |",
    "<table><tr><td class=nav><a href=/>Home</a><td>The page itself</table>": "The page itself",
    "<ol><li>a<li value=5>b<li>c</ol>": "1. a\n5. b\n6. c",
    "<ol reversed><li>a<li>b</ol>": "2. a\n1. b",
    "<a href=/p><h2>Card</h2><p>text</p></a>": "## [Card text](https://tea.test/p)",
    "<main></main><p><a href='javascript:go()'>Go</a> *not bold* [x](y)": "Go \\*not bold* [x\\](y)",
  };
  for (const [html, markdown] of Object.entries(expected)) assert.equal(contentOf(html), markdown, html);
});

Deno.test("what documentation generators write keeps its meaning", () => {
  const expected = {
    "10<sup>3</sup> H<sub>2</sub>O<sup><a href=/n>1</a></sup>": "10<sup>3</sup> H<sub>2</sub>O[1](https://tea.test/n)",
    "<span><math><mi>x</mi><annotation encoding=application/x-tex>x^2</annotation></math><span class=katex-html>x2":
      "$x^2$",
    "<math><mfrac><mn>1</mn><msup><mn>10</mn><mn>3</mn></msup></mfrac><mo>+</mo><msqrt><mi>x</mi></msqrt></math>":
      "$\\frac{1}{10^{3}}+\\sqrt{x}$",
    "<h1><div>alloc/</div><a href=#top>fmt</a><button>Copy path</button></h1><h2><button>Why?</button></h2>":
      "# alloc/ fmt\n\n## Why?",
    "<pre><a data-nosnippet>1</a>struct A<div>where T</div><div></div><span class=linenos> 2</span>{}</pre>":
      "```\nstruct A\nwhere T\n\n{}\n```",
    "<pre><code>import a;</code><code>require(a);</code></pre>": "```\nimport a;\nrequire(a);\n```",
    "<details><summary>More</summary>Text</details><p hidden=hidden>No<p hidden=until-found>Yes": "More\n\nText\n\nYes",
    "<ul><li><input type=checkbox checked> Boil<li><input type=checkbox> Pour</ul>": "- [x] Boil\n- [ ] Pour",
  };
  for (const [html, markdown] of Object.entries(expected)) assert.equal(contentOf(html), markdown, html);
});

Deno.test("the parser itself is stopped at its time limit, as ending its thread would not do that", async () => {
  const source = { url: "https://tea.test/", contentType: "text/html", bytes: new TextEncoder().encode(DEEP) };
  await assert.rejects(toMarkdown(source, 50), { code: "ERR_SCRIPT_EXECUTION_TIMEOUT" });
});

Deno.test("web_extract", async (t) => {
  const chinese = "茶叶是中国的传统饮品，人们每天都要喝茶，这是一种很好的生活习惯。";
  const answers = {
    "/article": [ARTICLE, "text/html"],
    "/header": [iconv.encode(`<meta charset=utf-8><p>${chinese}`, "gbk"), "text/html; charset=GB2312"],
    "/meta": [
      iconv.encode("<meta http-equiv=content-type content='text/html; charset=Shift_JIS'>お茶", "sjis"),
      "text/html",
    ],
    "/bom": [iconv.encode("<p>thé", "utf-16le", { addBOM: true }), "text/html; charset=utf-8"],
    "/latin": [iconv.encode("“thé”", "win1252"), "text/plain; charset=iso-8859-1"],
    "/undeclared": [iconv.encode(`<p>${chinese}`, "gbk"), "text/html"],
    "/utf8": ["<p>thé", "text/html; charset=nonsense"],
    "/late": [iconv.encode(`<!--${" ".repeat(2000)}--><meta charset=windows-1251>Чай`, "win1251"), "text/html"],
    "/damaged": [Uint8Array.of(...iconv.encode("“thé” à l’eau", "utf8"), 0xff), "text/plain"],
    "/xhtml": ['<html><head><script src="a.js"/></head><body>Tea</body></html>', "application/xhtml+xml"],
    "/forward": ["<meta http-equiv=Refresh content='0; URL=utf8'>Moved", "text/html"],
    "/away": ["<meta http-equiv=refresh content='0;url=file:///tea'>", "text/html"],
    "/long": ["a".repeat(1_100_000), "text/plain"],
    "/plain": ["a_b *c* <b>\n  d", "text/plain"],
    "/json": ['{"id": 12345678901234567890}', "application/ld+json"],
    "/pdf": [pdfOf("First page", "Second page"), "application/octet-stream"],
    "/broken.pdf": ["%PDF-1.4 nothing", "application/pdf"],
    "/image": [Uint8Array.of(0x89, 0x50), "image/png"],
    "/app": ["<div id=root></div><script>draw()</script>", "text/html"],
    "/deep": [DEEP, "text/html"],
  };
  await using site = mockServer(({ path }) => {
    if (path === "/moved/here") return Response.redirect(`${site.url}/article`);
    const [body, type] = answers[path] ?? [];
    return body && new Response(body, { headers: { "content-type": type } });
  });
  const security = { allow_private_urls: [site.host] };
  await using web = await testRuntime({ config: { security } });
  const extract = async (path) => (await web.call("web_extract", { url: site.url + path })).results[0];

  await t.step("follows redirects, and resolves links where they ended", async () => {
    assert.deepEqual(await extract("/moved/here"), {
      url: `${site.url}/moved/here`,
      final_url: `${site.url}/article`,
      title: "Tea & time",
      content: MARKDOWN.replaceAll("https://tea.test", site.url),
      error: null,
    });
  });

  await t.step("reads any charset, and text, JSON and PDF", async () => {
    const expected = {
      "/header": chinese,
      "/meta": "お茶",
      "/bom": "thé",
      "/latin": "“thé”",
      "/undeclared": chinese,
      "/utf8": "thé",
      "/late": "Чай",
      "/damaged": "“thé” à l’eau\ufffd",
      "/xhtml": "Tea",
      "/plain": answers["/plain"][0],
      "/json": answers["/json"][0],
      "/pdf": "First page\n\nSecond page",
    };
    for (const [path, content] of Object.entries(expected)) assert.equal((await extract(path)).content, content, path);
    assert.equal((await extract("/pdf")).title, "Report");
  });

  await t.step("follows a page that only forwards, past the guard", async () => {
    const { final_url, content } = await extract("/forward");

    assert.deepEqual([final_url, content], [`${site.url}/utf8`, "thé"]);
    await assert.rejects(extract("/away"), { code: "denied" });
  });

  await t.step("gives a long document whole, or as much as is asked for", async () => {
    const [{ content, truncated }] =
      (await web.call("web_extract", { urls: [`${site.url}/long`], char_limit: 3 })).results;

    assert.deepEqual([content, truncated], ["aaa", true]);
    assert.equal((await extract("/long")).content.length, 1_100_000);
  });

  await t.step("fails for one url, with a hint", async () => {
    await assert.rejects(extract("/absent"), { code: "not_found", message: /answered 404/ });
    await assert.rejects(extract("/image"), { message: /image\/png.*vision_analyze/ });
    await assert.rejects(extract("/app"), { message: /no text.*browser_navigate/ });
    await assert.rejects(extract("/broken.pdf"), { message: /PDF cannot be opened/ });
    await assert.rejects(web.call("web_extract", {}), { code: "invalid_arguments", message: /Give url/ });
  });

  await t.step("gives each of several urls its own error, in order", async () => {
    const urls = [`${site.url}/absent`, "tea.test", site.url.replace("127.0.0.1", "localhost"), `${site.url}/utf8`];
    const { results } = await web.call("web_extract", { urls });

    assert.deepEqual(results.map(({ url }) => url), urls);
    assert.deepEqual(results.map(({ content }) => content), ["", "", "", "thé"]);
    assert.match(results.map(({ error }) => error).join("|"), /404.*\|.*whole URL.*\|.*allow_private_urls.*\|$/);
  });

  await t.step("gives up on a page that takes too long to read, and on one that is too large", async () => {
    await using brief = await testRuntime({ config: { security, web: { timeout: 1, max_bytes: DEEP.length } } });
    await assert.rejects(brief.call("web_extract", { url: `${site.url}/deep` }), { code: "timeout" });

    await using small = await testRuntime({ config: { security, web: { max_bytes: DEEP.length - 1 } } });
    await assert.rejects(small.call("web_extract", { url: `${site.url}/deep` }), { message: /web\.max_bytes/ });
  });
});
