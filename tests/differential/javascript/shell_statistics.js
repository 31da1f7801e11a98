const { stdout, exit_code } = await tools.terminal({ cmd: "awk '{ print $NF + 0 }' logs/access.log | sort -n" });
const times = Float64Array.from(stdout.trim().split("\n"), Number);

const mean = times.reduce((a, b) => a + b) / times.length;
const deviation = Math.sqrt(times.reduce((sum, time) => sum + (time - mean) ** 2, 0) / times.length);
console.log({ exit_code, times, mean, deviation, rounded: deviation.toPrecision(4), zero: Math.round(-0.2) });

for (const time of times) console.log(String(time).padStart(5), "█".repeat(Math.ceil(Math.log2(time))));
console.log(Array.from({ length: 120 }, (_, i) => i * mean | 0));
console.log((2n ** 70n).toLocaleString("en-IN"), await tools.terminal({ cmd: "echo no >&2; exit 3" }));
