interface Module {
  path: string;
  imports: string[];
}

async function load(path: string): Promise<Module> {
  const { content } = await tools.read_file({ path }) as { content: string };
  return { path, imports: [...content.matchAll(/from "\.\/(.+?)"/g)].map(([, name]) => `src/${name}`) };
}

const { entries } = await tools.list_files({ path: "src", glob: "*.js" });
const modules: Module[] = await Promise.all(entries.map((entry: { path: string }) => load(entry.path)));
const graph = new Map<string, Set<string>>(modules.map(({ path, imports }) => [path, new Set(imports)]));

function* inOrder(path: string, seen = new Set<string>()): Generator<string> {
  if (seen.has(path)) return;
  seen.add(path);
  for (const next of graph.get(path)!) yield* inOrder(next, seen);
  yield path;
}

console.log(graph);
console.log([...inOrder("src/main.js")].join(" -> "));
