/**
 * A mock for Daytona's main API on loopback, based on the definitions in @daytona/api-client. Its clock moves only
 * when a test moves it.
 */

import { Hono } from "hono";
import { z } from "zod";
import { bodyOf, throwApiError, toolboxRoutes } from "./daytona_toolbox.ts";
import { Guest } from "./daytona_guest.ts";

const texts = z.record(z.string(), z.string());

const createSandbox = z.strictObject({
  name: z.string(),
  env: texts,
  labels: texts,
  target: z.string(),
  cpu: z.int().positive(),
  memory: z.int().positive(),
  disk: z.int().positive(),
  autoStopInterval: z.int().min(0),
  autoDeleteInterval: z.int(),
  buildInfo: z.strictObject({ dockerfileContent: z.string() }),
}).partial();

const DEFAULTS = { target: "us", cpu: 1, memory: 1, disk: 3, autoStopInterval: 15, autoDeleteInterval: -1 };

/** A transitional state ends once a client has seen it. */
const NEXT_STATE = {
  pending_build: "started",
  starting: "started",
  restoring: "started",
  stopping: "stopped",
  archiving: "archived",
};

export function startDaytona() {
  const key = `dtn_${crypto.randomUUID()}`;
  const root = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "daytona-" }));
  const sandboxes = new Map();
  const requests = [];
  const faults = { refusesUploads: false };
  let now = 0;

  const find = (word) => sandboxes.get(word) ?? [...sandboxes.values()].find(({ name }) => name === word);
  const named = (c) =>
    find(c.req.param("id")) ?? throwApiError(404, `Sandbox with ID or name ${c.req.param("id")} not found`);
  const touch = (sandbox) => sandbox.activeAt = now;

  function describe({ guest: _guest, token: _token, activeAt: _activeAt, ...fields }) {
    return { ...fields, organizationId: "org", user: "root", public: false, gpu: 0, toolboxProxyUrl: `${url}/toolbox` };
  }

  async function stop(sandbox, state = "stopped") {
    sandbox.state = state;
    if (sandbox.autoDeleteInterval === 0) sandboxes.delete(sandbox.id);
    await sandbox.guest.halt();
  }

  async function destroy(sandbox) {
    sandboxes.delete(sandbox.id);
    await stop(sandbox, "destroyed");
  }

  const app = new Hono();

  app.use(async (c, next) => {
    requests.push(`${c.req.method} ${c.req.path}`);

    const token = c.req.query("DAYTONA_SANDBOX_AUTH_KEY");
    const hasToken = token && c.req.path.startsWith("/toolbox/") && token === find(c.req.path.split("/")[2])?.token;
    if (!hasToken && c.req.header("authorization") !== `Bearer ${key}`) throwApiError(401, "Invalid credentials");
    await next();
  });

  app.post("/api/sandbox", async (c) => {
    const id = crypto.randomUUID();
    const asked = { ...DEFAULTS, name: id, ...await bodyOf(c, createSandbox) };
    if (find(asked.name)) throwApiError(409, `Sandbox with name ${asked.name} already exists`);
    if (!["us", "eu"].includes(asked.target)) throwApiError(404, `Region ${asked.target} not found`);
    if (asked.disk > 10) throwApiError(400, `Disk request ${asked.disk}GB exceeds maximum allowed per sandbox (10GB)`);
    if (asked.cpu > 4) throwApiError(400, `CPU request ${asked.cpu} exceeds maximum allowed per sandbox (4)`);

    const image = asked.buildInfo?.dockerfileContent.match(/^FROM (\S+)/)[1];
    const guest = new Guest(`${root}/${id}`, { isEmpty: image === "scratch" });
    sandboxes.set(id, { ...asked, id, guest, state: "pending_build", token: crypto.randomUUID(), activeAt: now });
    return c.json(describe(find(id)));
  });

  app.get("/api/sandbox/:id", (c) => {
    const sandbox = named(c);
    const answer = c.json(describe(sandbox));
    sandbox.state = NEXT_STATE[sandbox.state] ?? sandbox.state;
    return answer;
  });

  app.post("/api/sandbox/:id/start", (c) => {
    const sandbox = named(c);
    if (!["stopped", "archived"].includes(sandbox.state)) throwApiError(400, "Sandbox is not in valid state");

    sandbox.state = sandbox.state === "archived" ? "restoring" : "starting";
    touch(sandbox);
    return c.json(describe(sandbox));
  });

  app.post("/api/sandbox/:id/autostop/:interval{[0-9]+}", (c) => {
    named(c).autoStopInterval = Number(c.req.param("interval"));
    return c.json(describe(named(c)));
  });

  app.post("/api/sandbox/:id/last-activity", (c) => {
    touch(named(c));
    return c.body(null, 201);
  });

  app.get("/api/sandbox/:id/ports/:port/preview-url", (c) => {
    const { id, token } = named(c);
    return c.json({ sandboxId: id, url: `${url}/preview`, token });
  });

  app.delete("/api/sandbox/:id", async (c) => {
    const sandbox = named(c);
    await destroy(sandbox);
    return c.json(describe(sandbox));
  });

  app.use("/toolbox/:id/*", async (c, next) => {
    const sandbox = sandboxes.get(c.req.param("id")) ?? throwApiError(404, "Sandbox not found");
    if (sandbox.state !== "started") throwApiError(400, "no IP address found. Is the Sandbox started?");

    touch(sandbox);
    c.set("guest", sandbox.guest);
    await next();
  });

  app.route("/toolbox/:id", toolboxRoutes(faults));

  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, app.fetch);
  const url = `http://127.0.0.1:${server.addr.port}`;

  return {
    url,
    key,
    requests,
    faults,
    find,
    stop,
    destroy,
    all: () => [...sandboxes.values()],
    idleSeconds: (sandbox) => now - sandbox.activeAt,

    /** Moves the clock, and stops each sandbox that has then been idle for its interval. */
    async pass(seconds) {
      now += seconds;

      for (const sandbox of [...sandboxes.values()]) {
        const isDue = sandbox.autoStopInterval > 0 && now - sandbox.activeAt >= sandbox.autoStopInterval * 60;
        if (isDue && sandbox.state === "started") await stop(sandbox);
      }
    },

    async [Symbol.asyncDispose]() {
      await Promise.all([...sandboxes.values()].map(destroy));
      await server.shutdown();
      await Deno.remove(root, { recursive: true });
    },
  };
}
