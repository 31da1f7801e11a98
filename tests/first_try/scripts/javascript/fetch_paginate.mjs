// Page through the product API and list what needs restocking.
import { readFile } from "node:fs/promises";

const base = (await readFile("site_url.txt", "utf8")).trim();
const products = [];
for (let page = 1; page;) {
  const url = new URL("/api/products", base);
  url.searchParams.set("page", page);
  const response = await fetch(url, { signal: AbortSignal.timeout(10_000) });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const data = await response.json();
  products.push(...data.items);
  page = data.next_page;
}
console.log(`${products.length} products`);
console.log(products.filter((p) => p.stock < 2).map(({ name, stock }) => ({ name, stock })));
