/**
 * The spawner. It confines itself once, and then starts shells for the host and relays their streams. All its shells
 * share one sandbox, so a command can signal a job that an earlier command started. Outer shells are the exception:
 * they can see and signal the others, which cannot do the same to them.
 */

import { messageOf } from "../../../../runtime/lib/errors.ts";
import { type Frame, FrameDecoder, textOf, writeFrame } from "../../../../runtime/process/frames.ts";
import { bashCommand } from "../bash_launcher.ts";
import { isAloneInSandbox } from "./other_processes.ts";
import { Message, type Setup, WINDOW_BYTES } from "./protocol.ts";
import { shellRelay, shellRelayThread } from "./shell_relay.ts";

type Serve = (frame: Frame) => void;

const decoder = new FrameDecoder(Infinity);
let serve: Serve | undefined;

for await (const chunk of Deno.stdin.readable) {
  for (const frame of decoder.push(chunk)) {
    if (serve) serve(frame);
    else serve = await setUp(JSON.parse(textOf(frame))).catch(giveUp);
  }
}
Deno.exit();

function send(kind: number, id: number, payload?: string | Uint8Array): void {
  writeFrame(Deno.stdout, kind, id, payload);
}

async function setUp(setup: Setup): Promise<Serve> {
  const { plan, maxLandlock, env, canary, hasOuterShells } = setup;
  const settings = { bash: bashCommand(env), Message, windowBytes: WINDOW_BYTES };
  Deno.statSync(canary);

  const linux = plan && await import("./linux/mod.ts");
  const lacks = linux?.confine(plan!, maxLandlock) ?? [];
  const inner = shellRelay(settings, send);
  let outer = inner;
  if (linux && hasOuterShells) {
    outer = shellRelayThread(settings, send);
    linux.enterInnerSandbox(maxLandlock);
  }

  await checkConfined(setup);
  send(Message.ready, 0, JSON.stringify(lacks));

  const outerIds = new Set<number>();
  return (frame) => {
    const { kind, id } = frame;
    if (kind === Message.alone) return void (isAloneInSandbox() && send(kind, id));

    if (kind === Message.spawnOuter) outerIds.add(id);
    (outerIds.has(id) ? outer : inner)(frame);
  };
}

async function checkConfined({ env, firstCommand: [first, argument], canary }: Setup): Promise<void> {
  // Where the sandbox has a /tmp of its own, a new file could be made at the canary's path.
  const probe = `${first}; if true <"$2" || { [ -e "$2" ] && true >>"$2"; }; then echo open; else echo closed; fi`;
  const command = new Deno.Command("/bin/sh", { args: ["-c", probe, "sh", argument, canary], cwd: "/", env });

  // If another program kills it, that says nothing about the sandbox.
  const firstTry = await command.output();
  const { stdout, signal } = firstTry.signal ? await command.output() : firstTry;
  if (signal) throw new Error(`a test command was killed by ${signal}`);
  if (new TextDecoder().decode(stdout) !== "closed\n") throw new Error("a test command was not confined");
}

function giveUp(error: unknown): never {
  console.error(messageOf(error));
  Deno.exit(1);
}
