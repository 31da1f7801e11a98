import { setTimeout as sleep } from "node:timers/promises";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { mcpClient } from "../support/mcp.ts";
import { Casualty } from "./casualty.ts";
import * as controlWork from "./control_work.ts";
import { dice } from "./dice.ts";
import { Effects } from "./effects.ts";
import * as scriptWork from "./script_work.ts";

export const CLIENTS = 4;

const PATIENCE_MS = 60_000;
const PAUSE_MS = 20;

const { SHELL, ...scripts } = scriptWork;
const WORK = { ...scripts, ...controlWork };
const WEIGHTS = { python: 16, javascript: 16, files: 4, append: 2, session: 4, mcp: 4, web: 2, terminal: 2 };
const DECK = Object.keys(WORK).flatMap((kind) => Array(WEIGHTS[kind] ?? 1).fill(kind));

/** The clients, and what became of their work. */
export class Load {
  effects = new Effects();
  tally = Object.fromEntries(Object.keys(WORK).map((kind) => [kind, { right: 0, killed: 0, wrong: 0, ms: 0 }]));
  breaches = [];
  count = 0;
  #site;
  #killer;

  constructor(site, killer) {
    this.#site = site;
    this.#killer = killer;
  }

  /** Does each kind of work once, so that the server has opened all that it opens on first use. */
  async tryEach() {
    await using client = await this.#connect("client0", "legacy");
    for (const kind of Object.keys(WORK)) await this.#perform(kind, client, 1);

    // Pages that come together start more of the threads that convert them, each with descriptors of its own.
    await Promise.all(Array.from({ length: CLIENTS }, () => this.#perform("manyPages", client, 1)));
  }

  async run(seed, until) {
    const code = `${SHELL} await shell("echo cron-" + crypto.randomUUID() + " >> effects.log")`;
    const cronjob = async (args) => {
      const { status, body } = await this.#site.api.post("/v1/tools/cronjob", args);
      if (status !== 200) throw new Error(`cronjob answered ${JSON.stringify(body)}`);
      return body;
    };

    const job = await cronjob({ action: "create", schedule: "every 2s", language: "javascript", code });
    await Promise.all(Array.from({ length: CLIENTS }, (_, at) => this.#keepBusy(at, seed, until)));
    await cronjob({ action: "remove", job_id: job.job_id });
  }

  async #keepBusy(at, seed, until) {
    await using client = await this.#connect(`client${at}`, at % 2 ? "modern" : "legacy");
    const { pick, below } = dice(seed, client.name);

    while (performance.now() < until) {
      await this.#perform(pick(DECK), client, 1 + below(5000));
      await sleep(PAUSE_MS);
    }
  }

  async #connect(name, era) {
    const { url, token } = this.#site.api;
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    const client = await mcpClient(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }), { era });

    return { name, mcpClient: client, memory: {}, [Symbol.asyncDispose]: client[Symbol.asyncDispose] };
  }

  async #perform(kind, client, n) {
    const id = `${kind}-${++this.count}`;
    const started = performance.now();
    const overdue = Promise.withResolvers();
    const timer = setTimeout(() => overdue.reject(new Error("No answer came.")), PATIENCE_MS);

    try {
      const context = { ...this.#site, ...client, effects: this.effects, killer: this.#killer, id, n };
      await Promise.race([WORK[kind](context), overdue.promise]);
      this.tally[kind].right++;
    } catch (error) {
      if (error instanceof Casualty && this.#killer.hasKilled(error.kinds, started)) {
        this.tally[kind].killed++;
      } else {
        this.tally[kind].wrong++;
        this.breaches.push(`${id}: ${error.message.slice(0, 900)}`);
        if (this.breaches.length <= 20) console.error(this.breaches.at(-1));
      }
    } finally {
      clearTimeout(timer);
      this.tally[kind].ms += Math.round(performance.now() - started);
    }
  }
}
