const { content } = await tools.read_file({ path: "app.ini" });
const database = new URL(content.match(/^url = (.*)$/m)[1]);
console.log(database, decodeURIComponent(database.password));

database.password = "";
database.port = 6543;
database.searchParams.set("ssl", "require");
console.log(`${database}`, JSON.stringify({ database }));

const api = new URL("../v2/items?z=1#top", "https://BÜCHER.test:443/api/v1/");
for (const tag of inputs.tags) api.searchParams.append("tag", tag);
api.searchParams.sort();
console.log(api.href, api.origin, api.searchParams.size);

api.search = "?fresh=yes";
console.log([...api.searchParams], new URLSearchParams({ q: "a&b=c", n: 1 }).toString());

try {
  new URL("not a url");
} catch (error) {
  console.log(error.name, error.code, error.message, URL.canParse("x:y"));
}
