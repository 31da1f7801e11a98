// Find the longest Collatz chain below 20,000 with two worker threads.
const { Worker, isMainThread, parentPort, workerData } = require("node:worker_threads");

if (isMainThread) {
  const run = (range) =>
    new Promise((resolve, reject) => new Worker(__filename, { workerData: range }).on("message", resolve).on("error", reject));
  Promise.all([run([1, 10000]), run([10000, 20000])]).then((results) => {
    for (const { start, steps } of results) console.log(`${start} takes ${steps} steps`);
  });
} else {
  let best = { start: 1, steps: 0 };
  for (let start = workerData[0]; start < workerData[1]; start++) {
    let steps = 0;
    for (let n = start; n !== 1; n = n % 2 ? 3 * n + 1 : n / 2) steps++;
    if (steps > best.steps) best = { start, steps };
  }
  parentPort.postMessage(best);
}
