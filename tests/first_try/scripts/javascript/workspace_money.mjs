// Use the workspace's money helpers to total the orders by status.
import { readFile } from "node:fs/promises";
import formatMoney, { orderTotal } from "./lib/money.mjs";

const orders = JSON.parse(await readFile(new URL("./data/orders.json", import.meta.url), "utf8"));
const totals = orders.reduce((sums, order) => {
  sums[order.status] = (sums[order.status] ?? 0) + orderTotal(order);
  return sums;
}, {});
for (const [status, total] of Object.entries(totals)) console.log(`${status}: ${formatMoney(total)}`);
const [largest] = orders.toSorted((a, b) => orderTotal(b) - orderTotal(a));
console.log(`Largest: #${largest.id}, ${formatMoney(orderTotal(largest))}`);
