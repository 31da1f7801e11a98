/** Runs every case in Node or Bun, and prints the failures: `run_cases.js URL TOKEN PATH_OF_ZOD`. */

import process from "node:process";
import { CASES, runCase } from "./cases.js";

const [url, token, zod] = process.argv.slice(2);
const { z } = await import(zod);
let passed = 0;

for (const [name, body] of Object.entries(CASES)) {
  const timer = setTimeout(() => (console.log(`${name}: It hangs.`), process.exit(1)), 30_000);
  await runCase(body, { url, token, z }).then(() => passed++, (error) => console.log(`${name}:`, error));
  clearTimeout(timer);
}
console.log(`${passed} passed`);
