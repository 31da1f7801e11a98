// Tool calls, in turn and at once.

for (let n = 0; n < 5000; n++) await _call_tool("echo", { path: `files/${n}.txt` });

await Promise.all(Array.from({ length: 50 }, (_, n) => tools.echo({ n })));
await new Promise((resolve) => setTimeout(resolve, 1));
