import type { Context } from "hono";
import { z } from "zod";
import { workspaceTtl } from "../../runtime/config/server_config.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { parseArguments } from "../../runtime/tool/arguments.ts";
import { jsonResponse } from "../error_response.ts";
import type { Client } from "./access.ts";
import { readJson } from "./read_body.ts";
import { type App, type Env, idParameter, json, route, type RouteDeps } from "./route.ts";
import { checkConditions, dateOf, downloadResponse, isConditional } from "./workspaces/file_headers.ts";
import { pathInUrl, splitPath } from "./workspaces/file_paths.ts";
import { inlineFiles } from "./workspaces/inline_files.ts";
import type { WorkspaceRow } from "./workspaces/workspace_table.ts";

/** Stands for the folder that Talaria made for a token, so that a token over its quota can clear that too. */
const DEFAULT = "default";

const time = z.iso.datetime();
const workspace = z.object({ id: z.string(), expires_at: time.describe("Unless it is used again before then.") })
  .meta({ id: "Workspace" });
const newWorkspace = z.strictObject({
  files: inlineFiles.optional().describe("Its first files, by their paths."),
  ttl_seconds: workspaceTtl.optional().describe(
    "How long it lasts without use. Default: server.workspace_ttl_seconds.",
  ),
});
const limitQuery = z.strictObject({ limit: z.int().min(1).max(100_000).default(10_000) });

const listedFile = z.object({ path: z.string(), size: z.int(), modified_at: time });
const truncated = z.boolean().describe("Whether some were left out.");
const deleted = z.literal(true);

const filePath = "/v1/workspaces/{id}/files/{path}";
const fileParameters = idParameter.extend({
  path: z.string().describe("Relative to the workspace. It may have slashes."),
});
const rawBytes = { "application/octet-stream": { schema: z.string().meta({ format: "binary" }) } };

export function addWorkspaceRoutes(app: App, { workspaces, machines }: RouteDeps): void {
  const limitOf = ({ req }: Context<Env>) =>
    parseArguments({ name: "the query", input: limitQuery }, req.query()).limit;
  const idOf = ({ req }: Context<Env>) => req.param("id")!;
  const namesOf = ({ req }: Context<Env>) => splitPath(pathInUrl(req.url), { isNew: req.method === "PUT" });

  route(app, {
    method: "post",
    path: "/v1/workspaces",
    operationId: "createWorkspace",
    summary: "Create a workspace",
    request: { body: { content: { "application/json": { schema: newWorkspace } } } },
    responses: { 201: json(workspace, "The new workspace.") },
  }, async ({ req, var: { client } }) => {
    const { files, ttl_seconds } = parseArguments(
      { name: "a workspace", input: newWorkspace },
      await readJson(req.raw),
    );

    using created = await workspaces.create(client, files, ttl_seconds);
    return jsonResponse(viewOf(created), 201);
  });

  route(app, {
    method: "get",
    path: "/v1/workspaces",
    operationId: "listWorkspaces",
    summary: "List this token's workspaces, newest first",
    request: { query: limitQuery },
    responses: { 200: json(z.object({ workspaces: z.array(workspace), truncated }), "The workspaces.") },
  }, (context) => {
    const limit = limitOf(context);
    const rows = workspaces.list(context.var.client, limit + 1);
    return jsonResponse({ workspaces: rows.slice(0, limit).map(viewOf), truncated: rows.length > limit });
  });

  route(app, {
    method: "get",
    path: "/v1/workspaces/{id}",
    operationId: "getWorkspace",
    summary: "Get a workspace. Like any use, this puts off its expiry",
    request: { params: idParameter },
    responses: { 200: json(workspace, "The workspace.") },
  }, async (context) => {
    using opened = await workspaces.open(context.var.client, idOf(context));
    return jsonResponse(viewOf(opened));
  });

  route(app, {
    method: "delete",
    path: "/v1/workspaces/{id}",
    operationId: "deleteWorkspace",
    summary: "Delete a workspace and its files. 409 if a run in it has not ended",
    request: { params: idParameter },
    responses: { 200: json(z.object({ id: z.string(), deleted }), "The workspace is gone.") },
  }, async (context) => {
    const [id, { client }] = [idOf(context), context.var];

    if (id === DEFAULT && client.ownFolders.length > 0) {
      checkMayWrite(client);
      for (const folder of client.ownFolders) await (await machines.fileTrees()).empty(folder);
      workspaces.quota.forgetOwnFolders(client);
    } else {
      await workspaces.delete(client, id);
    }
    return jsonResponse({ id, deleted: true });
  });

  route(app, {
    method: "get",
    path: "/v1/workspaces/{id}/files",
    operationId: "listFiles",
    summary: "List the regular files of a workspace, at any depth",
    request: { params: idParameter, query: limitQuery },
    responses: { 200: json(z.object({ files: z.array(listedFile), truncated }), "The files.") },
  }, async (context) => {
    const [id, limit, { client }] = [idOf(context), limitOf(context), context.var];
    using opened = isOwnFolder(id, client) ? undefined : await workspaces.open(client, id);

    const { files, truncated } = await (await machines.fileTrees()).list(opened?.path ?? client.workspace, limit);
    return jsonResponse({
      files: files.map(({ path, size, modifiedAt }) => ({ path, size, modified_at: dateOf(modifiedAt).toISOString() })),
      truncated,
    });
  });

  route(app, {
    method: "get",
    path: filePath,
    operationId: "downloadFile",
    summary: "Download a file",
    request: { params: fileParameters },
    responses: {
      200: { description: "The file's bytes.", content: rawBytes },
      206: { description: "The bytes that Range asked for.", content: rawBytes },
    },
  }, async (context) => {
    const names = namesOf(context);
    using opened = await workspaces.open(context.var.client, idOf(context));

    const file = (await machines.fileTrees()).open(opened.path, names);
    return downloadResponse(context.req.raw, names.at(-1)!, file);
  });

  route(app, {
    method: "put",
    path: filePath,
    operationId: "uploadFile",
    summary: "Create or replace a file, and the folders above it",
    request: { params: fileParameters, body: { required: true, content: rawBytes } },
    responses: { 200: json(listedFile.omit({ modified_at: true }), "The whole file is in place.") },
  }, async (context) => {
    const names = namesOf(context);
    const size = await workspaces.upload(context.var.client, idOf(context), names, context.req.raw);
    return jsonResponse({ path: names.join("/").toWellFormed(), size });
  });

  route(app, {
    method: "delete",
    path: filePath,
    operationId: "deleteFile",
    summary: "Delete a file, a link, or a folder with its contents",
    request: { params: fileParameters },
    responses: { 200: json(z.object({ path: z.string(), deleted }), "It is gone.") },
  }, async (context) => {
    const [id, names, { client }] = [idOf(context), namesOf(context), context.var];
    const trees = await machines.fileTrees();
    const { headers } = context.req.raw;
    const removeFrom = (root: string) => {
      if (isConditional(headers)) checkConditions(headers, trees.fileToReplace(root, names));
      return trees.remove(root, names);
    };

    if (isOwnFolder(id, client)) {
      await removeFrom(client.workspace);
      workspaces.quota.forgetOwnFolders(client);
    } else {
      await workspaces.change(client, id, removeFrom);
    }
    return jsonResponse({ path: names.join("/").toWellFormed(), deleted: true });
  });
}

function isOwnFolder(id: string, client: Client): boolean {
  if (id !== DEFAULT || !client.ownFolders.includes(client.workspace)) return false;

  checkMayWrite(client);
  return true;
}

/** The operator may have put files in the folder of a token that can only read them, or not even that. */
function checkMayWrite({ enabled: { tools, safe } }: Client): void {
  if (!safe && ["write_file", "patch", "terminal"].some((name) => tools.has(name))) return;
  throw new ToolError("not_enabled", `The workspace ${DEFAULT} needs a token that has write_file, patch or terminal.`);
}

function viewOf({ id, expires_at }: WorkspaceRow): z.output<typeof workspace> {
  return { id, expires_at: new Date(expires_at).toISOString() };
}
