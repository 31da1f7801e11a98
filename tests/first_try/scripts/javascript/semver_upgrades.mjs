// Work out the newest allowed version of each front-end dependency.
import { createRequire } from "node:module";
import semver from "semver";

const require = createRequire(import.meta.url);
const dependencies = require("./project/web/versions.json");

for (const [name, { range, available }] of Object.entries(dependencies)) {
  const wanted = semver.maxSatisfying(available, range);
  const [latest] = semver.rsort([...available]);
  console.log(`${name} ${range}: take ${wanted}; ${latest} is ${semver.gt(latest, wanted) ? "outside the range" : "it"}`);
}
