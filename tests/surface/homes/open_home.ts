import { join } from "node:path";
import { createRuntime } from "../../../mod.ts";
import { SHARED_CACHE } from "../../support/runtime.ts";
import { TOKEN } from "../../support/server.ts";
import { dotenv } from "../../support/stand_in.ts";

/** A runtime on `home` and `workspace` under `root`. The model's address and the secrets are no part of what is kept. */
export async function openHome(root, { model, env, ...options }) {
  const [home, workspace] = [join(root, "home"), join(root, "workspace")];
  await Deno.writeTextFile(join(home, ".env"), dotenv({ TALARIA_TOKEN: TOKEN, ...env })[".env"]);

  const config = { model: model.config, sandbox: { cache_dir: SHARED_CACHE } };
  return await createRuntime({ home, workspace, config, ...options });
}

/** Asks the HTTP API without listening, so that no job fires of its own accord. */
export async function request(runtime, path, body) {
  const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
  const init = body ? { method: "POST", body: JSON.stringify(body), headers } : { headers };
  return await (await runtime.fetch(new Request(`http://127.0.0.1${path}`, init))).json();
}
