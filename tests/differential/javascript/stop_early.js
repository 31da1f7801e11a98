const order = [];
setTimeout(() => order.push("timer"), 0);
Promise.resolve().then(() => order.push("promise"));
queueMicrotask(() => order.push("microtask"));
order.push("script");
await new Promise((resolve) => setTimeout(resolve, 5));

const pending = tools.search_files({ pattern: "no such text" });
console.log(order, pending, Promise.resolve({ a: [1] }));

try {
  if ((await pending).total_count === 0) {
    console.log("nothing to do");
    process.exit(0);
  }
} catch {
  console.log("not reached");
} finally {
  console.log("not reached either");
}
