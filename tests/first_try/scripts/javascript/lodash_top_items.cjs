// Rank the items in the orders by revenue with lodash.
const _ = require("lodash");
const orders = require("./data/orders.json");

const ranking = _(orders)
  .reject({ status: "refunded" })
  .flatMap("items")
  .groupBy("sku")
  .map((items, sku) => ({ sku, units: _.sumBy(items, "qty"), revenue: _.sumBy(items, (i) => i.qty * i.price) }))
  .orderBy(["revenue", "sku"], ["desc", "asc"])
  .value();

console.log(ranking);
console.log(JSON.stringify(_.countBy(orders, "customer.id")));
