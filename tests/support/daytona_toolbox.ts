/** The API inside a sandbox, based on the definitions in @daytona/toolbox-api-client. */

import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { basename, dirname } from "node:path";
import { z } from "zod";

export function throwApiError(statusCode, message) {
  throw new HTTPException(statusCode, { res: Response.json({ statusCode, message }, { status: statusCode }) });
}

export async function bodyOf(c, schema) {
  const { data, error } = schema.safeParse(await c.req.json());
  return error ? throwApiError(400, z.prettifyError(error)) : data;
}

const execute = z.strictObject({ command: z.string(), timeout: z.int().optional() });
const sessionExecute = z.strictObject({
  command: z.string(),
  runAsync: z.literal(true),
  suppressInputEcho: z.boolean().optional(),
});

export function toolboxRoutes(faults) {
  const app = new Hono();
  const sessionOf = (c) => c.var.guest.sessions.get(c.req.param("session")) ?? throwApiError(404, "session not found");
  const commandOf = (c) => sessionOf(c).get(c.req.param("command")) ?? throwApiError(404, "command not found");
  const statOf = (path) => Deno.stat(path).catch((error) => throwApiError(404, error.message));

  app.post("/process/execute", async (c) => c.json(await c.var.guest.execute((await bodyOf(c, execute)).command)));

  app.post("/process/session", async (c) => {
    const { sessionId } = await bodyOf(c, z.strictObject({ sessionId: z.string() }));
    if (c.var.guest.sessions.has(sessionId)) throwApiError(409, "session already exists");

    c.var.guest.sessions.set(sessionId, new Map());
    return c.body(null, 201);
  });

  app.delete("/process/session/:session", async (c) => {
    const commands = [...sessionOf(c).values()];
    c.var.guest.sessions.delete(c.req.param("session"));
    await Promise.all(commands.map((command) => command.terminate()));
    return c.body(null, 204);
  });

  app.post("/process/session/:session/exec", async (c) => {
    const request = await bodyOf(c, sessionExecute);
    const cmdId = crypto.randomUUID();
    sessionOf(c).set(cmdId, c.var.guest.start(request));
    return c.json({ cmdId }, 202);
  });

  app.get("/process/session/:session/command/:command", (c) => {
    const { command, exitCode } = commandOf(c);
    return c.json({ id: c.req.param("command"), command, exitCode });
  });

  app.post("/process/session/:session/command/:command/input", async (c) => {
    const { data } = await bodyOf(c, z.strictObject({ data: z.string().min(1) }));
    const command = commandOf(c);
    if (command.exitCode !== undefined) throwApiError(410, "command has already completed");

    await command.send(data).catch(() => throwApiError(500, "failed to write to input pipe"));
    return c.body(null, 204);
  });

  app.get("/process/session/:session/command/:command/logs", (c) => {
    const command = commandOf(c);
    if (c.req.query("follow") !== "true") throwApiError(400, "The mock supports only follow=true");

    const protocol = c.req.header("sec-websocket-protocol")?.split(",")[0];
    const { socket, response } = Deno.upgradeWebSocket(c.req.raw, { protocol });
    socket.onopen = () => command.follow(socket);
    return response;
  });

  app.get("/files/info", async (c) => {
    const path = c.req.query("path");
    const { isDirectory, isFile, size, mode, mtime, uid, gid } = await statOf(path);
    const kind = (isDirectory && "d") || (isFile && "-") || "p";
    const rights = [..."rwxrwxrwx"].map((letter, place) => mode & (0o400 >> place) ? letter : "-").join("");

    return c.json({
      name: basename(path),
      isDir: isDirectory,
      size,
      mode: kind + rights,
      permissions: (mode & 0o777).toString(8).padStart(4, "0"),
      owner: `${uid}`,
      group: `${gid}`,
      modTime: `${mtime}`,
      modifiedAt: mtime,
    });
  });

  app.post("/files/bulk-upload", async (c) => {
    const form = await c.req.formData();
    if (faults.refusesUploads) throwApiError(500, "no space left on device");

    for (let index = 0; form.has(`files[${index}].path`); index++) {
      const path = form.get(`files[${index}].path`);
      try {
        await Deno.mkdir(dirname(path), { recursive: true });
        await Deno.writeFile(path, await form.get(`files[${index}].file`).bytes());
      } catch (error) {
        throwApiError(400, error.message);
      }
    }
    // The service says 200. On Deno, @daytona/sdk never reads this response, and only a 204 has no body to leak.
    return c.body(null, 204);
  });

  app.post("/files/bulk-download", async (c) => {
    const { paths } = await bodyOf(c, z.strictObject({ paths: z.array(z.string()).min(1) }));
    const form = new FormData();

    for (const path of paths) {
      await Deno.readFile(path).then(
        (bytes) => form.append("file", new Blob([bytes]), path),
        (error) => form.append("error", new Blob([error.message], { type: "text/plain" }), path),
      );
    }
    return new Response(form);
  });

  return app;
}
