async function main() {
  const { files } = await tools.search_files({ pattern: "\\bfmt\\b", path: "src", output_mode: "files_only" });

  for (const path of files) {
    const { diff } = await tools.patch({ path, old_string: "fmt", new_string: "format", replace_all: true });
    console.log(diff);
  }

  const { total_count } = await tools.search_files({ pattern: "\\bfmt\\b", path: "src" });
  console.log(`${files.length} files changed, ${total_count} uses left`);
}

if (require.main === module) {
  main().catch((error) => {
    console.error(error);
    process.exit(1);
  });
}
