// Validate the orders with zod and report the problems.
import fs from "node:fs";
import { z } from "zod";

const Order = z.object({
  id: z.number().int(),
  status: z.enum(["paid", "shipped", "refunded"]),
  customer: z.object({ id: z.string(), email: z.string().email() }),
  items: z.array(z.object({ sku: z.string(), qty: z.number().positive(), price: z.number() })).min(1),
});

let valid = 0;
for (const order of JSON.parse(fs.readFileSync("data/orders.json", "utf8"))) {
  const result = Order.safeParse(order);
  if (result.success) valid++;
  else console.log(`Order ${order.id}: bad ${result.error.issues.map((issue) => issue.path.join(".")).join(", ")}`);
}
console.log(valid, "valid");
