/** Helpers that work in Node, Bun and Deno alike. */

import { connect, createServer } from "node:net";

export function deferred() {
  const parts = {};
  return Object.assign(new Promise((resolve) => parts.resolve = resolve), parts);
}

export function aborted(signal) {
  return new Promise((resolve) => signal.aborted ? resolve() : signal.addEventListener("abort", resolve));
}

/**
 * A TCP proxy on loopback in front of `target`, which can be changed. `requests` has the first line of each request.
 * `loseResponse(pattern)` cuts the connection on which the next such request is answered.
 */
export async function proxy(target) {
  const sockets = new Set();
  const losses = [];

  const server = createServer((client) => {
    const upstream = connect(Number(new URL(self.target).port), "127.0.0.1");
    let loses = false;

    for (const [socket, other] of [[client, upstream], [upstream, client]]) {
      sockets.add(socket.setNoDelay());
      socket.on("error", () => {}).on("close", () => (sockets.delete(socket), other.destroy()));
    }
    self.connections++;

    client.on("data", (data) => {
      const [line] = /^[A-Z]+ \/\S*/.exec(data.toString("latin1", 0, 200)) ?? [];
      if (line) self.requests.push(line);
      if (line && losses[0]?.test(line)) loses = Boolean(losses.shift());
      upstream.write(data);
    });
    upstream.on("data", (data) => loses ? client.destroy() : client.write(data));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));

  const self = {
    target,
    url: `http://127.0.0.1:${server.address().port}`,
    requests: [],
    connections: 0,
    losses,
    loseResponse: (pattern) => losses.push(pattern),
    dropAll: () => sockets.forEach((socket) => socket.destroy()),
    close: () => new Promise((resolve) => (server.close(resolve), self.dropAll())),
  };
  return self;
}
