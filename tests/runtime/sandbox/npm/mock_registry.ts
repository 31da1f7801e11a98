import { packTar } from "modern-tar";
import { createHash } from "node:crypto";
import { gzipSync } from "node:zlib";

/** An npm registry on a loopback port. Set `intercept` to answer some requests in its place. */
export function mockRegistry() {
  const packages = new Map();
  const tarballs = new Map();

  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const path = decodeURIComponent(new URL(request.url).pathname).slice(1);
    registry.requests.push(path);

    const intercepted = await registry.intercept?.(path, request);
    if (intercepted) return intercepted;
    if (tarballs.has(path)) return new Response(tarballs.get(path));
    return packages.has(path) ? Response.json(packages.get(path)) : new Response(null, { status: 404 });
  });

  const registry = {
    url: `http://127.0.0.1:${server.addr.port}/`,
    requests: [],
    intercept: undefined,

    /** The version becomes the latest. `entries` are further tar headers, and `tarball` replaces the whole archive. */
    async publish(id, files, { entries = [], tarball, dist, ...fields } = {}) {
      const [, name, version] = /^(.+)@(.+)$/.exec(id);
      const manifest = { name, version, ...fields };
      const texts = Object.entries({ "package.json": JSON.stringify(manifest), ...files });

      tarball ??= gzipSync(
        await packTar([
          ...texts.map(([path, body]) => ({
            header: { name: `package/${path}`, size: Buffer.byteLength(body) },
            body,
          })),
          ...entries.map((header) => ({ header: { size: 0, ...header } })),
        ]),
      );
      tarballs.set(`${id}.tgz`, tarball);

      const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
      const published = { ...manifest, dist: { tarball: `${registry.url}${id}.tgz`, integrity, ...dist } };
      const versions = { ...packages.get(name)?.versions, [version]: published };
      packages.set(name, { name, "dist-tags": { latest: version }, versions });
      return tarball;
    },

    [Symbol.asyncDispose]: () => server.shutdown(),
  };
  return registry;
}
