const { isIP } = require("node:net");
const os = require("node:os");

const { uid, gid, username } = os.userInfo();
console.log(os.hostname(), os.release(), os.machine(), uid, gid, username, process.env.HOME === os.homedir());
console.log(["::1", "10.0.0.1", "10.0.0.256"].map(isIP));

try {
  (function recurse() {
    recurse();
  })();
} catch (error) {
  console.log(error instanceof RangeError, String(error));
}

const made = new RangeError("made");
console.log(made.stack.split("\n")[0], JSON.stringify(made, Object.getOwnPropertyNames(made)).includes("RangeError"));

const failure = new TypeError("captured");
Error.captureStackTrace(failure);
console.log(failure.stack.split("\n")[0]);

const [cell, start] = [new Int32Array(new SharedArrayBuffer(4)), Date.now()];
console.log(Atomics.wait(cell, 0, 0, 30), Date.now() - start >= 25, Atomics.add(cell, 0, 2), Atomics.wait(cell, 0, 0));
