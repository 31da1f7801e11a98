function wait(ms, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const timer = setTimeout(resolve, ms);
    signal.addEventListener("abort", () => {
      clearTimeout(timer);
      reject(signal.reason);
    }, { once: true });
  });
}

const controller = new AbortController();
controller.signal.onabort = (event) => console.log("event", event.type);

try {
  for (let poll = 1;; poll++) {
    console.log((await tools.terminal({ cmd: "echo tick >> ticks; grep -c tick ticks" })).stdout.trim());
    if (poll === 3) controller.abort();
    await wait(1, controller.signal);
  }
} catch (error) {
  console.log(error.name, error.message, error.code, controller.signal);
}

await wait(60_000, AbortSignal.timeout(5)).catch((error) => console.log(error.name, error instanceof DOMException));
setInterval(() => console.log("never"), 60_000).unref();
