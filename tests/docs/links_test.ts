import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { pages, ROOT } from "./manual.ts";

/** As GitHub makes them. */
function anchorsOf(prose) {
  const slugs = Array.from(
    prose.matchAll(/^#+ (.*)$/gm),
    ([, heading]) => heading.toLowerCase().replace(/[^\p{L}\p{N} _-]/gu, "").replaceAll(" ", "-"),
  );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier === 0 ? slug : `${slug}-${earlier}`;
  });
}

Deno.test("every relative link leads to a file, and to a heading in it", () => {
  const anchors = new Map(pages().map(({ path, prose }) => [path, anchorsOf(prose)]));
  const links = pages().flatMap(({ path, prose }) =>
    Array.from(prose.replace(/`[^`]*`/g, "").matchAll(/\]\((?!\w+:)([^)\s]+)\)/g), ([, link]) => ({ path, link }))
  );

  const broken = links.filter(({ path, link }) => {
    const [file, anchor] = link.split("#");
    const target = file === "" ? path : join(dirname(path), file);
    return !existsSync(join(ROOT, target)) || (anchor !== undefined && !anchors.get(target)?.includes(anchor));
  });

  assert.ok(links.length > 100);
  assert.deepEqual(broken, []);
});
