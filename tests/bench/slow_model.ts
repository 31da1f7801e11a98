/** A model that takes so many milliseconds to answer: first with one script, then with a word. It prints its URL. */

import { setTimeout as sleep } from "node:timers/promises";
import { modelServer } from "../support/model_server.ts";

const code = 'len(tools.read_file(path="data.txt")["content"].split())';
const reply = ({ turn }) => turn === 0 ? { calls: [["execute_code", { code }]] } : "Three.";

await using server = modelServer((request) => sleep(Number(Deno.args[0]), reply(request)), { keepRequests: false });
console.log(server.url);
await new Response(Deno.stdin.readable).text();
