// Loops, text, JSON and the built-in containers.

const rows = Array.from({ length: 3000 }, (_, n) => ({ id: n, name: `Item ${n % 97}`, price: n * 1.25, tags: ["é"] }));
const counts = new Map();

for (let round = 0; round < 6; round++) {
  const text = JSON.stringify(rows);
  for (const [word] of text.slice(0, 40_000).toLowerCase().matchAll(/[a-z]+/g)) {
    counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  JSON.parse(text).filter(({ id }) => id % 2).sort((a, b) => b.price - a.price).map(({ name }) => name.split(" "));
}

const fibonacci = (n) => n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
console.log(fibonacci(24), counts, rows[0], new Date(0).toISOString(), (2 / 3).toFixed(2), new Error("a").stack);
