/**
 * All that the console serves. The page is JavaScript, typed in comments and checked with `check.json`, because one
 * TypeScript file that names the DOM's types would bring them into the check of the whole host.
 */

export interface Asset {
  /** From the project's root. URLs keep this shape, so that an import means the same on disk and in the browser. */
  path: string;
  type: string;
}

const ROOT = new URL("../../", import.meta.url);

const PAGE_MODULES = [
  "api",
  "approvals",
  "call_row",
  "cards",
  "code_area",
  "editor",
  "elements",
  "format",
  "main",
  "output",
  "run_list",
  "run_view",
  "sign_in",
  "timeline",
  "tool_list",
];

const RUNTIME_MODULES = ["errors", "json", "limits", "text"];

export const PAGE: Asset = { path: "rpc/console/page/index.html", type: "text/html" };

export const ASSETS: readonly Asset[] = [
  { path: "rpc/console/page/console.css", type: "text/css" },
  { path: "rpc/console/page/icon.svg", type: "image/svg+xml" },
  ...PAGE_MODULES.map((name) => ({ path: `rpc/console/page/${name}.js`, type: "text/javascript" })),
  ...RUNTIME_MODULES.map((name) => ({ path: `runtime/lib/${name}.ts`, type: "text/javascript" })),
];

export async function readAsset({ path }: Asset): Promise<string> {
  const text = await Deno.readTextFile(new URL(path, ROOT));
  if (!path.endsWith(".ts")) return text;

  const { stripTypeScriptTypes } = await import("node:module");
  return stripTypeScriptTypes(text);
}
