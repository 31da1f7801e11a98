// Commit the project, replace var with const, and show what git says has changed.
const { execSync } = require("child_process");
const fs = require("fs");
const path = require("path");

const cwd = path.join(__dirname, "project");
const date = "2024-05-01T12:00:00Z";
const env = { ...process.env, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
const git = (args) =>
  execSync(`git -c user.name=dev_1 -c user.email=dev_1@example.com ${args}`, { cwd, env, encoding: "utf8" }).trimEnd();

git("init -q -b main");
git("add .");
git('commit -qm "Initial commit"');
for (const name of ["app.js", "view.js"]) {
  const file = path.join(cwd, "web", name);
  fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace(/\bvar\b/g, "const"));
}
console.log(git('log --format="%as %s"'));
console.log(git("diff --numstat"));
