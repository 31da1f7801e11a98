const { content } = await tools.read_file({ path: "app.ini" });

class Settings {
  sections = Object.create(null);
  loadedAt = new Date(0);
  seen = new Set();

  get size() {
    return this.seen.size;
  }
}

const settings = new Settings();
let section;
for (const line of content.split("\n").filter((line) => /^[^;]/.test(line))) {
  const [key, value] = line.split(" = ");
  if (value === undefined) section = settings.sections[key.slice(1, -1)] = { parent: settings };
  else section[key] = /^(\d+|true|false)$/.test(value) ? JSON.parse(value) : value;
  settings.seen.add(key);
}

console.log(settings);
console.dir(settings, { depth: 0 });

const copy = structuredClone(settings);
console.log(copy instanceof Settings, copy.sections.db.parent === copy, copy.seen, copy.loadedAt);
console.log("%j and %O", inputs, { a: { b: { c: { d: 1 } } } });
