import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { zipSync } from "fflate";

export const hashOf = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** A wheel of one module that knows its version. `headers` are lines of its metadata. */
export function buildWheel(name, version, { headers = [], files = {}, tag = "py3-none-any", ...listing } = {}) {
  const texts = {
    [`${name}/__init__.py`]: `VERSION = "${version}"\n`,
    [`${name}-${version}.dist-info/METADATA`]: [`Name: ${name}`, `Version: ${version}`, ...headers].join("\n"),
    ...files,
  };
  const bytes = zipSync(Object.fromEntries(Object.entries(texts).map(([path, text]) => [path, Buffer.from(text)])), {
    mtime: "2020-01-01",
  });
  return { filename: `${name}-${version}-${tag}.whl`, bytes, ...listing };
}

/** Serves wheels on loopback: the simple API under /simple/, and the files under /files/. */
export function packageIndex(wheels, { html = false, authorization = null } = {}) {
  const requests = [];

  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    const [, folder, name] = new URL(request.url).pathname.split("/");
    requests.push(name);
    if (request.headers.get("authorization") !== authorization) return new Response(null, { status: 401 });

    const wheel = wheels.find(({ filename }) => folder === "files" && filename === name);
    if (wheel) return new Response(wheel.bytes);

    const files = wheels
      .filter(({ filename }) => folder === "simple" && filename.split("-")[0].replaceAll("_", "-") === name)
      .map(({ filename, bytes, yanked = false, sha256 = hashOf(bytes) }) => {
        return { filename, url: `../../files/${filename}`, hashes: { sha256 }, yanked };
      });
    if (files.length === 0) return new Response(null, { status: 404 });
    if (!html) return Response.json({ files });

    const links = files.map(({ filename, url, hashes, yanked }) =>
      `<a href="${url}#sha256=${hashes.sha256}" data-requires-python="&gt;=3" ${
        yanked ? "data-yanked" : ""
      }>${filename}</a>`
    );
    return new Response(links.join("\n"), { headers: { "content-type": "text/html" } });
  });

  const origin = `http://127.0.0.1:${server.addr.port}`;
  return { origin, url: `${origin}/simple`, requests, [Symbol.asyncDispose]: () => server.shutdown() };
}
