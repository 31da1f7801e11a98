const { entries } = await tools.list_files({ path: "docs", glob: "*.md" });
const links = [];

for (const { path } of entries) {
  const { content } = await tools.read_file({ path });
  for (const [, text, target] of content.matchAll(/\[(.+?)\]\((.+?)\)/g)) {
    links.push({ from: path, text, to: new URL(target, `file:///${path}`).pathname.slice(1) });
  }
}

const checks = await Promise.allSettled(links.map(({ to }) => tools.read_file({ path: to, limit: 1 })));
checks.forEach(({ status, value, reason }, i) => {
  console.log(links[i], status, value?.content ?? [reason instanceof ToolError, reason.code, reason.tool]);
});
