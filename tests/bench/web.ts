import { setTimeout as sleep } from "node:timers/promises";
import { testRuntime } from "../support/runtime.ts";
import { mockServer } from "../support/stand_in.ts";
import { inTurns, milliseconds, succeeded } from "./timing.ts";

const SECTION = `<h2>Brewing</h2><p>${"Warm the pot, <a href=/pot>then</a> count the minutes. ".repeat(16)}</p>
<table><tr><th>Kind<th>Heat<tr><td>Green<td>80</table><pre><code>steep(3)</code></pre>`;
const PAGE = `<!doctype html><title>Tea</title><nav>${"<a href=/>Home</a>".repeat(50)}</nav><main>${
  SECTION.repeat(20)
}`;

const EXTRACT = `
pages = _call_tools(("web_extract", {"url": f"{inputs['site']}/{n}"}) for n in range(20))
assert all("| Green | 80 |" in page["results"][0]["content"] for page in pages)`;

const REQUESTS = `
import requests
from concurrent.futures import ThreadPoolExecutor
assert all(ThreadPoolExecutor().map(lambda n: "Green" in requests.get(f"{inputs['site']}/{n}").text, range(20)))`;

export async function* web() {
  await using site = mockServer(() => sleep(200, new Response(PAGE, { headers: { "content-type": "text/html" } })));
  await using t = await testRuntime({ config: { security: { allow_private_urls: [site.host] } } });

  const timed = (code) => () => milliseconds(() => succeeded(t.python(code, { inputs: { site: site.url } })));
  const [extract, requests] = await inTurns(5, timed(EXTRACT), timed(REQUESTS));

  const baseline = { name: "one page", value: 200 };
  yield { work: "20 pages of 200 ms at once, web_extract", value: extract, unit: "ms", baseline, atMost: 7.5 };
  yield { work: "20 pages of 200 ms at once, requests", value: requests, unit: "ms", baseline, atMost: 7.5 };
}
