// Place an order, upload a file and fetch a report, retrying when the server is busy.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const base = readFileSync("site_url.txt", "utf8").trim();

async function request(path, options, attempts = 3) {
  for (let attempt = 1;; attempt++) {
    const response = await fetch(base + path, options);
    const body = await response.json();
    if (response.ok) return body;
    if (response.status < 500 || attempt === attempts) throw new Error(`${body.error} after ${attempt} attempts`);
    await sleep(5 * 2 ** attempt);
  }
}

const form = new FormData();
form.set("file", new Blob([readFileSync("data/routes.csv")], { type: "text/csv" }), "routes.csv");
form.set("note", "weekly");
const results = await Promise.allSettled([
  request("/api/orders", {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: "Bearer demo-token" },
    body: JSON.stringify({ product_id: 4, quantity: 2 }),
  }),
  request("/api/upload", { method: "POST", body: form }),
  request("/api/report"),
]);
for (const result of results) console.log(result.status, result.value ?? result.reason.message);
