/** The files that each JavaScript pipeline starts with. */
export const files = {
  "data/sales.csv": `date,region,product,units,price
2024-01-05,north,Widget,12,19.99
2024-01-17,south,"Gadget, large",3,1249.5
2024-02-02,north,Éclair tin,140,4.25
2024-02-29,east,Widget,7,19.99
2024-03-11,south,"The ""Best"" Gizmo",1,10000
2024-03-30,north,widget,55,18.5
`,
  "data/users.json": JSON.stringify([
    { id: 1, name: "Zoë Åberg", team: "core", skills: ["go", "sql"], address: { city: "Malmö", geo: { lat: 55.6 } } },
    { id: 2, name: "adam smith", team: "web", skills: ["css", "js", "sql"], address: null },
    { id: 3, name: "Émile Roux", team: "core", skills: ["js", "go"], address: { city: "Lyon" } },
    { id: 4, name: "李雷", team: "data", skills: [] },
  ]),
  "data/events.jsonl": `{"at":"2024-03-09T23:30:00Z","user":1,"kind":"login"}
{"at":"2024-03-10T07:15:00Z","user":2,"kind":"purchase","cents":129900}
{"at":"2024-03-10T07:16:30Z","user":2,"kind":
{"at":"2024-04-01T12:00:00Z","user":1,"kind":"purchase","cents":450}
`,
  "logs/access.log": `10.0.0.1 [2024-03-01T10:00:01Z] "GET /search?q=red+shoes&page=2" 200 120ms
10.0.0.2 [2024-03-01T10:00:04Z] "GET /search?q=caf%C3%A9&tag=a&tag=b" 200 340ms
10.0.0.1 [2024-03-01T10:01:10Z] "POST /cart" 500 1200ms
10.0.0.3 [2024-03-01T11:20:00Z] "GET /item/../missing" 404 8ms
10.0.0.2 [2024-03-01T11:21:00Z] "POST /cart" 201 95ms
`,
  "src/main.js":
    `import { load } from "./store.js";\nimport { fmt } from "./text.js";\n// TODO(ana): retry\nfmt(load());\n`,
  "src/store.js": `import { fmt } from "./text.js";\n// FIXME: cache\nexport const load = () => fmt("x");\n`,
  "src/text.js": `// TODO(bo): unicode\nexport const fmt = (text) => text.trim();\n`,
  "docs/guide.md": "# Guide\n\nSee [setup](setup.md) and [gone](gone.md).\n\n## Déjà vu 🙂\n\nThe end, the very end.\n",
  "docs/setup.md": "# Setup\n\n## Step 10\n\n## Step 2\n\nBack to the [guide](guide.md#guide).\n",
  "package.json": JSON.stringify({ name: "shop", version: "1.9.3", dependencies: { zod: "^3.2.0", a: "1.10.0" } }),
  "app.ini":
    "; settings\n[server]\nport = 8080\ndebug = true\n\n[db]\nurl = postgres://app:p%40ss@db.test:5432/shop?ssl=1\n",
};
