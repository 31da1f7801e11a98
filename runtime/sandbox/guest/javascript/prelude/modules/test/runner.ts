/** Runs the tests and suites of `node:test`, in the order of their declaration. */

import { normalizeStack } from "../../errors.ts";
import { requireBuiltIn } from "../../node/built_in_modules.ts";
import { process } from "../../node/process.ts";
import { timerGlobals } from "../../node/timers.ts";
import { currentRun, fail } from "../../outcome.ts";
import { AbortController } from "../../web/events.ts";
import { performance } from "../../web/performance.ts";
import type { Emitter } from "../events.ts";
import { mockTracker } from "./mock.ts";
import { Report, type Result } from "./report.ts";

type Body = (context: object, done?: (error?: unknown) => void) => unknown;
type Options = Pick<Result, "skip" | "todo"> & { timeout?: number; plan?: number };

export const HOOKS = ["before", "after", "beforeEach", "afterEach"] as const;

const ASSERTIONS = `deepEqual deepStrictEqual doesNotMatch doesNotReject doesNotThrow equal fail ifError match
  notDeepEqual notDeepStrictEqual notEqual notStrictEqual ok partialDeepStrictEqual rejects strictEqual throws`;

const NEVER_ENDS = "Promise resolution is still pending but the event loop has already resolved";
const CANCELLED = "test did not finish before its parent and was cancelled";

/** A session's later runs start anew. */
let current: { run: number; root: Test; report: Report } | undefined;

/** The suite or test whose function is being called. */
let declaring: Test | undefined;

class Test {
  readonly hooks: Record<typeof HOOKS[number], Body[]> = { before: [], after: [], beforeEach: [], afterEach: [] };
  readonly #result: Result;
  readonly #parent?: Test;
  readonly #timeout?: number;
  readonly #children: Test[] = [];
  readonly #started = Promise.withResolvers<void>();
  readonly #cancelled = Promise.withResolvers<void>();
  readonly #controller = new AbortController();
  readonly #mock = mockTracker();
  readonly #context: object;
  #body?: Body;
  /** It resolves when all the children so far have ended. */
  #queue = this.#started.promise;
  #plan?: number;
  #checks = 0;
  #isBroken = false;
  #hasEnded = false;

  constructor(name: string, isSuite: boolean, { skip, todo, timeout, plan }: Options, body?: Body, parent?: Test) {
    this.#result = { name, depth: parent ? parent.#result.depth + 1 : -1, isSuite, skip, todo, diagnostics: [] };
    this.#parent = parent;
    this.#timeout = timeout;
    this.#plan = plan;
    this.#body = body;
    this.#context = this.#createContext();
    if (!parent) this.#started.resolve();

    // An async function is called in the suite's turn, since only then can its tests be told from those of others.
    if (isSuite && body && !skip && body.constructor.name !== "AsyncFunction") {
      this.#body = undefined;
      this.#call(body).catch((error) => this.#break(error));
    }
  }

  add(child: Test): Promise<void> {
    if (this.#hasEnded) throw new Error(`The test "${this.#result.name}" has ended, so it cannot start a subtest.`);

    this.#checks++;
    this.#children.push(child);

    const ended = this.#queue = this.#queue.then(() => this.#runChild(child));
    if (!this.#parent) ended.then(() => this.#cleanUpIfIdle(ended));
    return ended;
  }

  /** For the root, when the script has nothing left to wait for. */
  async finish(): Promise<void> {
    for (const child of this.#children) child.#cancel(NEVER_ENDS);
    await this.#queue;
    await this.#runOnce("after");

    if (this.#result.failure && "error" in this.#result.failure) fail(this.#result.failure.error);
  }

  /** A hook may clear a timer that would keep the script from ever ending. */
  #cleanUpIfIdle(last: Promise<void>): void {
    if (this.hooks.after.length > 0) timerGlobals.setImmediate(() => last === this.#queue && this.#runOnce("after"));
  }

  async #runChild(child: Test): Promise<void> {
    if (this.#parent && child === this.#children[0]) current!.report.announce(this.#result);

    await this.#runOnce("before");
    if (this.#isBroken) child.#cancel(CANCELLED);
    await child.#run();

    if (child.#result.failure && !child.#result.todo) {
      this.#result.failure ??= {};
      if (!this.#parent) process.exitCode = 1;
    }
  }

  async #run(): Promise<void> {
    const start = performance.now();
    const limit = this.#timeout;
    const timer = limit! < Infinity &&
      timerGlobals.setTimeout(() => this.#cancel(`test timed out after ${limit}ms`), limit);
    const runs = !this.#result.skip && !this.#isBroken;
    const ancestors = runs && !this.#result.isSuite ? this.#ancestors() : [];

    const work = async () => {
      for (const hook of ancestors.flatMap(({ hooks }) => hooks.beforeEach)) await this.#call(hook);
      if (!this.#result.isSuite) this.#started.resolve();
      if (this.#body) await this.#call(this.#body);
    };
    if (runs) await Promise.race([work(), this.#cancelled.promise]).catch((error) => this.#break(error));

    this.#started.resolve();
    for (let last; last !== this.#queue;) await (last = this.#queue);
    timerGlobals.clearTimeout(timer);

    if (runs && this.#plan !== undefined && this.#plan !== this.#checks) {
      this.#break(`plan expected ${this.#plan} assertions but received ${this.#checks}`);
    }

    this.hooks.after.unshift(...ancestors.toReversed().flatMap(({ hooks }) => hooks.afterEach));
    if (runs) { for (const hook of ["before", "after"] as const) await this.#runOnce(hook); }

    this.#hasEnded = true;
    this.#mock.reset();
    this.#controller.abort();
    current!.report.add(this.#result, performance.now() - start);
  }

  async #runOnce(name: "before" | "after"): Promise<void> {
    for (const hook of this.hooks[name].splice(0)) await this.#call(hook).catch((error) => this.#break(error));
  }

  /** A function with a second parameter ends by calling it. */
  async #call(body: Body): Promise<unknown> {
    const outer = declaring;
    const isAsyncSuite = this.#result.isSuite && body === this.#body;
    declaring = this;

    try {
      const context = this.#context;
      const result = body.length < 2 ? body.call(context, context) : new Promise<void>((resolve, reject) => {
        Promise.resolve(body.call(context, context, (error) => error ? reject(error) : resolve())).catch(reject);
      });
      return isAsyncSuite ? await result : result;
    } finally {
      declaring = outer;
    }
  }

  /** The test fails, and the children that have not started will not. */
  #break(error: unknown, isCancelled = false): void {
    normalizeStack(error);
    if (!this.#isBroken) this.#result.failure = { error, isCancelled };
    this.#isBroken = true;
  }

  #cancel(reason: string): void {
    if (this.#hasEnded) return;

    this.#break(reason, true);
    if (!this.#result.todo) process.exitCode = 1;
    for (const child of this.#children) child.#cancel(reason);
    this.#cancelled.resolve();
  }

  /** The outermost comes first. */
  #ancestors(): Test[] {
    return this.#parent ? [...this.#parent.#ancestors(), this.#parent] : [];
  }

  #createContext(): object {
    const result = this.#result;
    const assertion = (name: string) => (...args: unknown[]) => {
      this.#checks++;
      return Reflect.get(requireBuiltIn("assert"), name)(...args);
    };

    return {
      name: result.name,
      fullName: [...this.#ancestors().slice(1), this].map((test) => test.#result.name).join(" > "),
      signal: this.#controller.signal,
      mock: this.#mock,
      assert: Object.fromEntries(ASSERTIONS.split(/\s+/).map((name) => [name, assertion(name)])),
      test: (...args: unknown[]) => declare(this, args, false),
      plan: (count: number) => void (this.#plan = count),
      skip: (reason?: string) => void (result.skip = reason || true),
      todo: (reason?: string) => void (result.todo = reason || true),
      diagnostic: (text: string) => void result.diagnostics.push(text),
      ...Object.fromEntries(HOOKS.map((name) => [name, (body: Body) => void this.hooks[name].push(body)])),
    };
  }
}

export function currentParent(): Test {
  if (current?.run !== currentRun()) {
    const { root, report } = current = { run: currentRun(), root: new Test("", true, {}), report: new Report() };

    declaring = undefined;
    (process as unknown as Emitter).once("beforeExit", () => root.finish().then(() => report.summarise()));
  }
  return declaring ?? current.root;
}

/** `args` may have a name, options and a function. */
export function declare(parent: Test, args: unknown[], isSuite: boolean, extra?: Options): Promise<void> {
  const body = args.find((arg) => typeof arg === "function") as Body | undefined;
  const options: Options = { ...args.find((arg) => typeof arg === "object"), ...extra };
  const name = args.find((arg) => typeof arg === "string") || body?.name || "<anonymous>";

  return parent.add(new Test(name, isSuite, options, body, parent));
}
