/** Large files over HTTP, and runs in workspaces of their own. */

import { testCli } from "../support/cli.ts";
import { statusOn, workspaceClient } from "../support/workspaces.ts";
import { residentSize } from "./memory_use.ts";
import { inTurns, mean, succeeded } from "./timing.ts";

const COPY = `const fs = require("fs"); fs.writeFileSync("out", fs.readFileSync("in"))`;

/** Small chunks that arrive faster than they are stored are the hardest case, and `fetch` cannot send them that fast. */
async function uploadInChunks(api, id, size) {
  const megabyte = new TextEncoder().encode(`1f40\r\n${"x".repeat(0x1f40)}\r\n`.repeat(125));
  using connection = await api.sendHead(`PUT ${api.urlOf(id, `${size}`)}`, "Transfer-Encoding: chunked");

  for (const bytes of [...Array(size / 1e6).fill(megabyte), new TextEncoder().encode("0\r\n\r\n")]) {
    for (let at = 0; at < bytes.length;) at += await connection.write(bytes.subarray(at));
  }
  return await statusOn(connection) === 200 ? size : 0;
}

async function download(api, id, size) {
  let bytes = 0;
  for await (const chunk of (await api.send(api.urlOf(id, `${size}`))).body) bytes += chunk.length;
  return bytes;
}

/** The server's peak resident size while a file of this size is moved. */
async function peakDuring(move, api, id, size) {
  let peak = 0;
  const sample = () => peak = Math.max(peak, residentSize(api.server.pid));
  const timer = setInterval(sample, 10);

  const moved = await move(api, id, size).finally(() => clearInterval(timer));
  if (moved !== size) throw new Error(`${moved} of ${size} bytes were moved.`);
  return sample();
}

export async function* workspaces() {
  await using cli = await testCli({ files: { in: "text" } });
  const api = workspaceClient(await cli.serve());
  const id = await api.create();

  for (const [direction, move] of Object.entries({ upload: uploadInChunks, download })) {
    const small = await peakDuring(move, api, id, 100e6);
    const large = await peakDuring(move, api, id, 1e9);
    yield {
      work: `Server's peak during a 1 GB ${direction}`,
      value: large,
      unit: "MB",
      baseline: { name: "100 MB", value: small },
      atMost: 1.15,
    };
  }
  await api.remove(id);

  const [shared, own] = await inTurns(
    5,
    ...[{}, { files: { in: "text" } }].map((more) => () => mean(40, () => succeeded(api.js(COPY, more)))),
  );
  yield {
    work: "A run that copies a file, in a new workspace",
    value: own,
    unit: "ms",
    baseline: { name: "in the token's folder", value: shared },
    atMost: 1.5,
  };
}
