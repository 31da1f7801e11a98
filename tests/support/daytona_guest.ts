/** The inside of a mock sandbox: real bash in a scratch folder, behind sessions with the same limits as Daytona's. */

import { Buffer } from "node:buffer";
import { findProgram } from "./programs.ts";

const SETSID = findProgram("setsid");
const STDOUT_MARK = "\x01\x01\x01";
const STDERR_MARK = "\x02\x02\x02";

export class Guest {
  sessions = new Map();
  home;
  #env;

  constructor(folder, { isEmpty }) {
    this.home = `${folder}/home`;
    const PATH = isEmpty ? this.home : Deno.env.get("PATH");
    this.#env = { HOME: this.home, TMPDIR: `${folder}/tmp`, PATH, DAYTONA_SANDBOX_ID: crypto.randomUUID() };

    for (const path of [this.home, this.#env.TMPDIR]) Deno.mkdirSync(path, { recursive: true });
  }

  start(request) {
    return new SessionCommand(this.#shell(request.command, "piped").spawn(), request);
  }

  /** A real sandbox has a process table of its own. */
  async execute(command) {
    const own = this.#processes().map((pid) => `/proc/${pid}/cmdline`).join(" ") || "/dev/null";
    const { code, stdout, stderr } = await this.#shell(command.replace("/proc/[0-9]*/cmdline", own), "null").output();
    return { exitCode: code, result: Buffer.concat([stdout, stderr]).toString() };
  }

  /** Processes and sessions end, and files stay. */
  async halt() {
    const commands = [...this.sessions.values()].flatMap((session) => [...session.values()]);
    this.sessions.clear();
    this.dropConnections(commands);

    for (let left = this.#processes(); left.length > 0; left = this.#processes()) left.forEach(kill);
    await Promise.all(commands.map((command) => command.terminate()));
  }

  dropConnections(commands = [...this.sessions.values()].flatMap((session) => [...session.values()])) {
    for (const command of commands) command.hangUp();
  }

  #shell(command, stdin) {
    const streams = { stdin, stdout: "piped", stderr: "piped" };
    const place = { cwd: this.home, env: this.#env, clearEnv: true };
    // Deno's `detached` would fork the whole test process.
    return new Deno.Command(SETSID ?? "/bin/sh", {
      args: [...SETSID ? ["/bin/sh"] : [], "-c", command],
      detached: !SETSID,
      ...streams,
      ...place,
    });
  }

  #processes() {
    const mark = `DAYTONA_SANDBOX_ID=${this.#env.DAYTONA_SANDBOX_ID}`;
    const pids = Deno.readDirSync("/proc").map(({ name }) => Number(name)).filter(Boolean);
    return [...pids].filter((pid) => readProc(`${pid}/environ`).includes(mark));
  }
}

/** Its output is logged in whole, marked lines of text. Its input is lines of text, and never ends. */
class SessionCommand {
  command;
  exitCode;
  #child;
  #input;
  #readers;
  #echoes;
  #log = [];
  #followers = new Set();
  #ended;

  constructor(child, { command, suppressInputEcho }) {
    this.command = command;
    this.#child = child;
    this.#input = child.stdin.getWriter();
    this.#readers = [child.stdout.getReader(), child.stderr.getReader()];
    this.#echoes = !suppressInputEcho;
    this.#ended = this.#record();
    child.ref();
  }

  async send(data) {
    const text = data.endsWith("\n") ? data : `${data}\n`;
    await this.#input.write(Buffer.from(text));
    if (this.#echoes) this.#append(STDOUT_MARK + text);
  }

  follow(socket) {
    for (const entry of this.#log) sendInPieces(socket, entry);
    if (this.exitCode !== undefined) return socket.close(1000);

    this.#followers.add(socket);
    socket.onclose = () => this.#followers.delete(socket);
  }

  hangUp() {
    for (const socket of this.#followers) socket.close(1000);
    this.#followers.clear();
  }

  /** Ends its process group and its descendants. */
  async terminate() {
    const { pid } = this.#child;
    // It has no group of its own until `setsid` has run.
    if (this.exitCode === undefined) [...descendantsOf(pid), -pid, pid].forEach(kill);

    await Promise.all(this.#readers.map((reader) => reader.cancel()));
    await this.#ended;
  }

  async #record() {
    const [stdout, stderr] = this.#readers;
    const labelled = [this.#label(stdout, STDOUT_MARK), this.#label(stderr, STDERR_MARK)];
    const [{ code }] = await Promise.all([this.#child.status, ...labelled]);

    this.exitCode = code;
    this.hangUp();
    await this.#input.close().catch(() => {});
  }

  async #label(reader, mark) {
    const decoder = new TextDecoder();
    let partial = "";

    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      const lines = (partial + decoder.decode(read.value, { stream: true }).replaceAll("\0", "")).split("\n");
      partial = lines.pop();
      if (lines.length > 0) this.#append(lines.map((line) => `${mark}${line}\n`).join(""));
    }

    if (partial) this.#append(`${mark}${partial}\n`);
  }

  #append(text) {
    const entry = Buffer.from(text);
    this.#log.push(entry);
    for (const socket of this.#followers) sendInPieces(socket, entry);
  }
}

/** Daytona does not promise that a WebSocket message ends where a line does. */
function sendInPieces(socket, bytes) {
  if (socket.readyState !== WebSocket.OPEN) return;

  socket.send(bytes.subarray(0, -1));
  socket.send(bytes.subarray(-1));
}

function readProc(path) {
  try {
    return Deno.readTextFileSync(`/proc/${path}`);
  } catch {
    return "";
  }
}

function descendantsOf(pid) {
  const children = readProc(`${pid}/task/${pid}/children`).split(" ").map(Number).filter(Boolean);
  return children.flatMap((child) => [child, ...descendantsOf(child)]);
}

function kill(pid) {
  try {
    Deno.kill(pid, "SIGKILL");
  } catch {
    // It has ended already.
  }
}
