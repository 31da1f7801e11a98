import { writeFileSync } from "node:fs";

const settings = Object.freeze({ retries: 1 });
const slips = [() => settings.retries = 2, () => total = 1, () => delete settings.retries, () => "text".length = 0];

for (const slip of slips) {
  try {
    slip();
    console.log("passed");
  } catch (error) {
    console.log(error.name);
  }
}

function self() {
  return this;
}
writeFileSync("strict.txt", String([self(), this].map((value) => typeof value)));
