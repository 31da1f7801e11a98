const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

class GaveUp extends Error {
  constructor(attempts, options) {
    super(`gave up after ${attempts} attempts`, options);
    this.name = "GaveUp";
  }
}

async function retry(action, attempts) {
  for (let attempt = 1;; attempt++) {
    try {
      return await action(attempt);
    } catch (cause) {
      console.log(`attempt ${attempt}: ${cause.code}`);
      if (attempt === attempts) throw new GaveUp(attempts, { cause });
      await sleep(2 ** attempt);
    }
  }
}

const ready = await retry(async (attempt) => {
  if (attempt === 3) await tools.write_file({ path: "ready", content: "yes" });
  return tools.read_file({ path: "ready" });
}, 5);
console.log(ready.content);

await retry(() => tools.read_file({ path: "never" }), 2).catch((error) => {
  console.log(String(error), error.cause.name, error.cause.stack.split("\n")[0]);
});
