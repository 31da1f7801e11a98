type Task<T> = () => Promise<T>;

async function pool<T>(tasks: Task<T>[], size: number): Promise<{ results: T[]; most: number }> {
  const results: T[] = [];
  const queue = tasks.entries();
  let active = 0;
  let most = 0;

  await Promise.all(Array.from({ length: size }, async () => {
    for (const [index, task] of queue) {
      most = Math.max(most, ++active);
      results[index] = await task();
      active--;
    }
  }));
  return { results, most };
}

const { entries } = await tools.list_files({ recursive: true });
const paths: string[] = entries.filter(({ type }) => type === "file").map(({ path }) => path);
const { results, most } = await pool(paths.map((path) => () => tools.read_file({ path })), 3);

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
console.log(most, results.map((result) => result.total_lines));
console.log(compact.format(results.reduce((sum, result) => sum + result.file_size, 0)));
