let seed = 1;
const random = () => (seed = seed * 16807 % 2147483647) / 2147483647;

const comparisons = [
  (a, b) => a.rank > b.rank ? 1 : -1,
  (a, b) => a.rank < b.rank ? 1 : -1,
  (a, b) => a.rank < b.rank ? -1 : 1,
  (a, b) => a.rank - b.rank,
];

for (const length of [0, 1, 2, 7, 63, 64, 500]) {
  const rows = Array.from({ length }, (_, id) => ({ id, rank: Math.floor(random() * 5) }));
  for (const compare of comparisons) console.log(rows.toSorted(compare).map(({ id }) => id).join());
}

const sparse = Object.assign([3, undefined, 1], { 4: 2 });
console.log(sparse.sort((a, b) => a > b ? 1 : -1), [10, 9, 1].sort(), [[2], [1]].sort(([a], [b]) => a - b));
console.log([1, 2, 3, 4, 5, 6, 7, 8].sort(() => random() - 0.5).join());
