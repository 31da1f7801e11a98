const path = "package.json";
const before = JSON.parse((await tools.read_file({ path })).content);
const after = structuredClone(before);

const [major, minor] = before.version.split(".").map(Number);
after.version = `${major}.${minor + 1}.0`;
after.dependencies.hono ??= "^4.0.0";

console.log(await tools.write_file({ path, content: JSON.stringify(after, null, 2) + "\n" }));
console.log(before, after);
process.stdout.write((await tools.terminal({ cmd: "cat package.json" })).stdout);
