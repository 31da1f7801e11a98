import { join } from "node:path";
import { scratchFolder, SHARED_CACHE } from "../support/runtime.ts";
import { apiClient, TOKEN } from "../support/server.ts";

const MAIN = join(import.meta.dirname, "..", "..", "cli", "main.ts");
const SABOTEUR = join(import.meta.dirname, "saboteur.ts");

/** A real `talaria serve` with a home, a workspace and a TMPDIR of its own, and a web site for it to read. */
export async function startSite({ sabotage }) {
  await using stack = new AsyncDisposableStack();
  const root = stack.use(await scratchFolder()).path;
  const [home, workspace, temporary] = ["home", "workspace", "tmp"].map((name) => join(root, name));
  for (const folder of [home, workspace, temporary]) await Deno.mkdir(folder);

  const pages = stack.use(Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, page));
  const pageHost = `127.0.0.1:${pages.addr.port}`;
  const config = {
    sandbox: { cache_dir: SHARED_CACHE },
    security: { allow_private_urls: [pageHost] },
  };
  await Deno.writeTextFile(join(home, "config.yaml"), JSON.stringify(config));

  const server = new Deno.Command(Deno.execPath(), {
    args: [
      ...["run", "-A", ...sabotage ? ["--preload", SABOTEUR] : [], MAIN],
      ...["serve", "--port", "0", "--toolsets", "code_execution,file,terminal,web_extract,cronjob"],
    ],
    cwd: workspace,
    env: { TALARIA_HOME: home, TALARIA_TOKEN: TOKEN, TMPDIR: temporary, NO_COLOR: "1" },
    stdin: "null",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  stack.use(server);

  const log = new Response(server.stderr).text();
  const { value: greeting } = await server.stdout.pipeThrough(new TextDecoderStream()).getReader().read();
  const [, url] = /^listening on (\S+)/.exec(greeting) ?? [];
  if (!url) throw new Error(`The server did not start:\n${await log}`);

  const owned = stack.move();
  return {
    root,
    workspace,
    temporary,
    server,
    log,
    api: apiClient(url),
    pageUrl: `http://${pageHost}`,
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

function page(request) {
  const name = new URL(request.url).pathname.slice(1);
  const html = `<title>${name}</title><h1>Page</h1><p>This is <b>${name}</b>.</p>`;
  return new Response(html, { headers: { "content-type": "text/html" } });
}
