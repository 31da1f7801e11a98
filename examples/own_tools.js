import { Talaria } from "talaria";

const prices = { tea: 3, cake: 5 };
const talaria = await Talaria.start();
const run = await talaria.execute({
  code: `sum(tools.price(item=item) for item in ["tea", "cake", "tea"])`,
  tools: { price: ({ item }) => prices[item] },
});
console.log(run.result); // 11
await talaria.close();
