const users = JSON.parse((await tools.read_file({ path: "data/users.json" })).content);
const names = users.map((user) => user.name);

console.log(names.toSorted());
console.log(names.toSorted((a, b) => a.localeCompare(b)));
console.log(["z", "ä", "a"].sort(new Intl.Collator("sv").compare));

const { entries } = await tools.list_files({ recursive: true });
const paths = [...entries.map((entry) => entry.path), "Data", "data_2", "data-10", "data 9", "DATA.x"];
console.log(paths.sort((a, b) => a.localeCompare(b)));
console.log(["v10", "v9", "V1"].sort((a, b) => a.localeCompare(b, undefined, { numeric: true })));
console.log(new Intl.ListFormat("en", { type: "conjunction" }).format(names));
