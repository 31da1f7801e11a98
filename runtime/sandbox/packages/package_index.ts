import { Parser } from "htmlparser2";
import { z } from "zod";
import type { Download } from "./download.ts";
import { PackageError } from "./package_error.ts";
import type { ListedFile } from "./wheel_store.ts";

export const PAGE_TYPES = "application/vnd.pypi.simple.v1+json, text/html;q=0.5";

const jsonPage = z.object({
  files: z.array(z.object({
    filename: z.string(),
    url: z.string(),
    hashes: z.record(z.string(), z.string()).default({}),
    "requires-python": z.string().nullish(),
    yanked: z.union([z.boolean(), z.string()]).nullish(),
  })),
});

/** The files on a project's page of the simple API, in either of its forms (PEP 691 and PEP 503). */
export function readProjectPage({ bytes, url, type }: Download): ListedFile[] {
  const text = new TextDecoder().decode(bytes);
  return type.includes("json") ? readJson(text, url) : readHtml(text, url);
}

function readJson(text: string, base: string): ListedFile[] {
  return jsonPage.parse(JSON.parse(text)).files.map((file) => ({
    filename: file.filename,
    url: new URL(file.url, base).href,
    hashes: file.hashes,
    python: file["requires-python"] ?? "",
    isYanked: Boolean(file.yanked),
  }));
}

function readHtml(text: string, base: string): ListedFile[] {
  const files: ListedFile[] = [];

  function onopentag(tag: string, attributes: Record<string, string>): void {
    const url = attributes.href && URL.parse(attributes.href, base);
    if (tag === "base" && url) base = url.href;
    if (tag !== "a" || !url) return;

    files.push({
      filename: decodeURIComponent(url.pathname.split("/").at(-1)!),
      url: url.href,
      hashes: Object.fromEntries(new URLSearchParams(url.hash.slice(1))),
      python: attributes["data-requires-python"] ?? "",
      isYanked: "data-yanked" in attributes,
    });
  }

  new Parser({ onopentag }).end(text);
  return files;
}

/** The index that pip uses on this machine, so that a mirror or private index configured for pip serves scripts too. */
export async function indexOfPip(python: string | undefined, signal: AbortSignal): Promise<string> {
  const address = Deno.env.get("PIP_INDEX_URL") || (python ? await askPip(python, signal) : "");
  if (/^https?:$/.test(URL.parse(address)?.protocol ?? "")) return address;

  const problem = address
    ? "pip's index is not an http or https address"
    : "There is no pip here to take an index from";
  throw new PackageError(
    `${problem}. Set sandbox.python.index_url, or PIP_INDEX_URL, to a package index's simple API.`,
  );
}

/** Only pip's help shows the index in effect. `pip config` prints nothing when the index is the default. */
async function askPip(python: string, signal: AbortSignal): Promise<string> {
  // It runs in isolated mode and outside the workspace, where a script could have left a module named pip.
  const options = { args: ["-I", "-m", "pip", "install", "--help"], cwd: "/", env: { COLUMNS: "1000" }, signal };

  try {
    const { stdout } = await new Deno.Command(python, options).output();
    return /^\s*-i, --index-url .*?\(default (\S+)\)/m.exec(new TextDecoder().decode(stdout))?.[1] ?? "";
  } catch {
    return "";
  }
}
