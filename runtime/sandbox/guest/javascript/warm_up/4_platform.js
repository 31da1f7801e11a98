// The globals that the surrounding V8 provides, which Deno loads on first use.

const url = new URL("https://example.test/a?b=c");
const bytes = new TextEncoder().encode(`${url} ${new URLSearchParams({ a: "é" })} ${crypto.randomUUID()}`);

console.log(new TextDecoder("utf-16le").decode(bytes), btoa("a"), structuredClone({ bytes }), Buffer.from("a"));
console.log((1234.5).toLocaleString("en"), new Date(0).toLocaleDateString("en"), "a".localeCompare("b"));
