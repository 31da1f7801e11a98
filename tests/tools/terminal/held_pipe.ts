import { scratchFolder } from "../../support/runtime.ts";

/** A named pipe for a command to hold. `released` resolves when the last process that holds it has ended. */
export async function heldPipe() {
  const folder = await scratchFolder();
  const path = `${folder.path}/held`;
  await new Deno.Command("mkfifo", { args: [path] }).output();

  const opened = Deno.open(path);
  const released = opened.then((file) => new Response(file.readable).text());
  return { ...folder, hold: `exec 3>'${path}'`, opened, released };
}
