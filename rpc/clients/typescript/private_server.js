// @ts-check

import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { delimiter, dirname, resolve } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { messageOf, TalariaError } from "./errors.js";
import { onAbort, within } from "./signals.js";

/** @import { ChildProcessWithoutNullStreams } from "node:child_process" */
/** @import { Notice, StartOptions } from "./types/client.d.ts" */

/** The server gives itself 5 s. */
const STOP_MS = 8000;
const LAST_LINES_MS = 500;
const KEPT_LINES = 20;

/** A `talaria serve --private` process. It stops when its stdin closes, which happens however this process ends. */
export class PrivateServer {
  url = "";
  token = randomBytes(24).toString("base64url");
  #command;
  #spawnOptions;
  #onNotice;
  /** @type {{ child: ChildProcessWithoutNullStreams, exited: Promise<void> } | undefined} */
  #process;
  /** @type {Promise<void> | undefined} */
  #starting;
  #isClosed = false;

  /** @param {StartOptions} options */
  constructor({ command = ownCommand(), home, env, onNotice = printNotice, ...options }) {
    const flags = {
      workspace: options.workspace,
      config: options.configFile,
      servers: options.serversFile,
      platform: options.platform,
      toolsets: options.toolsets,
    };
    const given = Object.entries(flags).flatMap(([name, value]) => value === undefined ? [] : `--${name}=${value}`);

    /** @type {NodeJS.ProcessEnv} */
    const variables = { ...process.env, ...env, ...home && { TALARIA_HOME: resolve(home) }, TALARIA_TOKEN: this.token };
    // If the package has no Deno of its own, the launcher looks on PATH.
    if (process.versions.deno) {
      variables.PATH = [variables.PATH, dirname(process.execPath)].filter(Boolean).join(delimiter);
    }

    this.#command = [...command, "serve", "--port", "0", "--private", ...given];
    // In a process group of its own, the server is spared the Ctrl-C that this program may want to handle.
    this.#spawnOptions = { cwd: process.cwd(), env: variables, detached: true };
    this.#onNotice = onNotice;
  }

  /** @param {AbortSignal} [signal] */
  async start(signal) {
    signal?.throwIfAborted();
    const stop = onAbort(signal, () => this.#process?.child.kill("SIGKILL"));

    await this.ensureRunning().catch((error) => Promise.reject(signal?.aborted ? signal.reason : error)).finally(stop);
  }

  ensureRunning() {
    return this.#starting ??= this.#launch();
  }

  async close() {
    this.#isClosed = true;
    if (!this.#process) return;

    const { child, exited } = this.#process;
    child.ref();
    child.stdin.end();
    if (!await within(exited, STOP_MS)) child.kill("SIGKILL");
    await exited;
  }

  async #launch() {
    const [program = "", ...args] = this.#command;
    const child = spawn(program, args, this.#spawnOptions);
    const pipes = [child.stdin, child.stdout, child.stderr];
    for (const pipe of pipes) pipe.on("error", () => {});

    /** @type {string[]} */
    const errorLines = [];
    const lastLines = this.#readNotices(child, errorLines);

    const ending = new Promise((resolve) => {
      child.on("error", (error) => resolve(messageOf(error)));
      child.on(
        "exit",
        (code, signal) => resolve(signal ? `It was ended by ${signal}.` : `Its exit status was ${code}.`),
      );
    });
    const exited = ending.then(async () => {
      this.#starting = undefined;
      await within(lastLines, LAST_LINES_MS);
      for (const pipe of pipes) pipe.destroy();
    });
    this.#process = { child, exited };

    const url = await Promise.race([readUrl(child), exited]);
    if (url === undefined) {
      const reason = errorLines.join("\n").replace(/^error: /, "") || await ending;
      throw new TalariaError("start_failed", `The Talaria server did not start. ${reason}`);
    }

    this.url = url;
    if (this.#isClosed) return;
    child.unref();
    for (const pipe of pipes) Object(pipe).unref?.();
  }

  /**
   * Passes on what the server prints. An error at start-up goes to `errorLines` instead.
   * @param {ChildProcessWithoutNullStreams} child
   * @param {string[]} errorLines
   */
  #readNotices(child, errorLines) {
    const before = this.url;
    const lines = createInterface({ input: child.stderr }).on("line", (line) => {
      if (this.url === before && (errorLines.length > 0 || line.startsWith("error"))) {
        if (errorLines.length < KEPT_LINES) errorLines.push(line);
      } else if (line !== "") {
        const level = /^(warning|error)/.test(line) ? "warning" : "progress";
        this.#onNotice({ level, message: line.replace(/^warning: /, "") });
      }
    });
    return new Promise((resolve) => lines.on("close", resolve));
  }
}

/** The package's launcher finds the Deno that was installed with it. */
function ownCommand() {
  if (process.platform === "win32") {
    throw new TalariaError("start_failed", "A server cannot run on Windows. Use WSL, or new Talaria({ url, token }).");
  }
  return ["/bin/sh", resolve(dirname(fileURLToPath(import.meta.url)), "../../../packaging/talaria")];
}

/**
 * @param {ChildProcessWithoutNullStreams} child
 * @returns {Promise<string>}
 */
function readUrl(child) {
  return new Promise((resolve) => {
    createInterface({ input: child.stdout }).on("line", (line) => {
      const [, url] = /^\{"url": ?"([^"]+)"/.exec(line) ?? [];
      if (url) resolve(url);
    });
  });
}

/** @param {Notice} notice */
function printNotice({ level, message }) {
  process.stderr.write(`talaria: ${level === "warning" ? "warning: " : ""}${message}\n`);
}
