/** A host in a separate process, to test what the SDK reads from its environment. */

import { daytonaConfig } from "../../backends/machine/daytona/config.ts";
import { openDaytona } from "../../backends/machine/daytona/mod.ts";

const [api_url, DAYTONA_API_KEY] = Deno.args;
const { signal } = new AbortController();

await using remote = await openDaytona({
  config: daytonaConfig.parse({ api_url }),
  env: { DAYTONA_API_KEY },
  passed: {},
  hostWorkspace: Deno.cwd(),
  hostHome: Deno.cwd(),
  identity: "0123456789ab",
  notify() {},
  signal,
});

const { stdout } = await remote.exec("echo hello", { signal });
await stdout.pipeTo(Deno.stdout.writable, { preventClose: true });
