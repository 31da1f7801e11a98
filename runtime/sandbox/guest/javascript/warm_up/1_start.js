// What nearly every script does.

for (let n = 0; n < 3; n++) {
  const answer = await _call_tool("echo", { n, text: "a line\n" });
  console.log(JSON.stringify(answer), answer, `${n}`);
}
