/**
 * A client of the HTTP API: it uploads messy CSV files, runs merge_csv.py, follows its events and gives an approval.
 *
 *     export TALARIA_TOKEN=$(openssl rand -hex 24)
 *     talaria serve --workspace "$(mktemp -d)" &
 *     deno run -A examples/over_http.ts http://127.0.0.1:8642
 */

import { createInterface } from "node:readline";
import { Readable } from "node:stream";

const [server = "http://127.0.0.1:8642"] = Deno.args;
const headers = { authorization: `Bearer ${Deno.env.get("TALARIA_TOKEN") ?? ""}` };

async function send(path: string, body?: object): Promise<Response> {
  const response = await fetch(`${server}/v1/${path}`, {
    method: body ? "POST" : "GET",
    headers,
    body: body && JSON.stringify(body),
  });

  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

const post = async (path: string, body: object) => (await send(path, body)).json();

const EXPORTS = [
  { encoding: "utf-8", content: "customer,amount\nCafé Noir,4.50\nMüller,12\n" },
  { encoding: "windows-1252", content: "Amount;Customer\r\n7,25;Müller\r\n\r\n" },
  { encoding: "utf-16", content: "CUSTOMER\t AMOUNT\r\n Café Noir \t1.25\r\n" },
];

const folder = `orders-${crypto.randomUUID().slice(0, 8)}`;
for (let day = 0; day < 30; day++) {
  await post("tools/write_file", { path: `${folder}/${day}.csv`, ...EXPORTS[day % EXPORTS.length] });
}

const code = await Deno.readTextFile(new URL("merge_csv.py", import.meta.url));
const { run_id } = await post("runs", { code, inputs: { folder }, wait: false });

const events = await send(`runs/${run_id}/events`);
let event = "";

for await (const line of createInterface(Readable.from(events.body!))) {
  if (line.startsWith("event: ")) event = line.slice("event: ".length);
  if (!line.startsWith("data: ")) continue;

  const data = JSON.parse(line.slice("data: ".length));
  if (event === "output") console.log(data.text.trimEnd());
  if (event === "end") console.log(data.error ?? JSON.stringify(data.result));
  if (event === "approval") {
    console.log(`Approving: ${data.reason}`);
    await post(`approvals/${data.id}`, { decision: "once" });
  }
}
