const users = JSON.parse((await tools.read_file({ path: "data/users.json" })).content);

console.table(users);
console.table(Object.fromEntries(users.map(({ name, team, id }) => [name, { team, id }])));
console.table(new Map(users.map((user) => [user.id, user.skills])));
console.table(new Set(users.map((user) => user.team)));
console.table([[1, 2], [3], "loose"]);
console.table([]);
console.table("no table");
