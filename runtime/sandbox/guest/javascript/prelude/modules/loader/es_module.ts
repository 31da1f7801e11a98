/** Links and evaluates ES modules, which `compile_file.ts` has turned into generator functions. */

import { blame } from "../../errors.ts";
import { type Exports, type Getter, importFrom } from "../../node/module_exports.ts";
import type { Bindings, ModuleRequest } from "../../node/module_request.ts";

export interface Module extends Exports {
  /** Returns a promise if the module, or one that it imports, awaits at its top level. */
  evaluate(): Promise<void> | undefined;
}

/** It stops once after it has defined the module's exports, by which time its functions are hoisted. */
export type Body = Generator<void, void> | AsyncGenerator<void, void>;

/** A module of another kind, which is loaded when its turn comes. */
export function foreignModule(load: () => Exports): Module {
  let exports: Exports | undefined;
  const loaded = () => exports ??= load();
  return { evaluate: () => void loaded(), names: () => loaded().names(), find: (name) => loaded().find(name) };
}

/** Gives `scope` a read-only property for each binding. A module's code finds them there through `with`. */
export function bind(scope: object, exports: Exports, specifier: string, bindings: Bindings): void {
  for (const [local, imported] of bindings) {
    let getter: Getter | undefined;

    Object.defineProperty(scope, local, {
      configurable: true,
      get: () => (getter ??= importFrom(exports, imported, specifier))(),

      set(value) {
        // A session's imports are globals, which a later run may declare again.
        if (scope !== globalThis) throw new TypeError("Assignment to constant variable.");
        Object.defineProperty(scope, local, { value, writable: true });
      },
    });
  }
}

export class EsModule implements Module {
  readonly scope: object = Object.create(null);
  failure?: { error: unknown };

  readonly #path: string;
  readonly #requests: (ModuleRequest & { module: Module })[] = [];
  #getters = new Map<string, Getter>();
  #body!: Body;
  #hasStarted = false;
  #pending?: Promise<void>;

  constructor(path: string) {
    this.#path = path;
  }

  /** The module's own code calls this. */
  define(getters: [name: string, Getter][]): void {
    this.#getters = new Map(getters);
  }

  link(body: Body, requests: ModuleRequest[], find: (specifier: string) => Module): void {
    (this.#body = body).next();

    for (const request of requests) {
      const module = this.#at(request, () => find(request.specifier));
      this.#requests.push({ ...request, module });
      bind(this.scope, module, request.specifier, request.bindings);
    }
  }

  /** Whether `evaluate` would return a promise. */
  awaits(seen: Set<Module> = new Set()): boolean {
    if (this.#hasStarted || seen.has(this)) return this.#pending !== undefined;

    seen.add(this);
    const importsOne = this.#requests.some(({ module }) => module instanceof EsModule && module.awaits(seen));
    return importsOne || Symbol.asyncIterator in this.#body;
  }

  /** In a cycle, the module that is reached a second time is skipped. */
  evaluate(): Promise<void> | undefined {
    if (this.failure) throw this.failure.error;
    if (this.#hasStarted) return this.#pending;
    this.#hasStarted = true;

    const fail = (error: unknown): never => {
      this.failure = { error };
      throw error;
    };

    try {
      const waits = this.#requests.flatMap((request) => this.#at(request, () => request.module.evaluate()) ?? []);
      const running = waits.length > 0 ? Promise.all(waits).then(() => this.#run()) : this.#run();
      if (running instanceof Promise) this.#pending = running.then(() => this.#pending = undefined, fail);
      return this.#pending;
    } catch (error) {
      return fail(error);
    }
  }

  names(seen: Set<Exports> = new Set()): string[] {
    const inherited = this.#exportedModules(seen).flatMap((module) => module.names(seen));
    return [...new Set([...this.#getters.keys(), ...inherited.filter((name) => name !== "default")])];
  }

  find(name: string, seen: Set<Exports> = new Set()): Getter | undefined {
    if (this.#getters.has(name) || name === "default") return this.#getters.get(name);
    return this.#exportedModules(seen).values().map((module) => module.find(name, seen)).find(Boolean);
  }

  #exportedModules(seen: Set<Exports>): Module[] {
    seen.add(this);
    return this.#requests.flatMap(({ module, exportsAll }) => exportsAll && !seen.has(module) ? [module] : []);
  }

  #run(): unknown {
    for (const request of this.#requests) {
      const { module, specifier, bindings } = request;
      this.#at(request, () => bindings.forEach(([, imported]) => importFrom(module, imported, specifier)));
    }
    return this.#body.next();
  }

  /** An error from `work` names the line of the request. */
  #at<Value>({ line }: ModuleRequest, work: () => Value): Value {
    try {
      return work();
    } catch (error) {
      throw blame(error, this.#path, line);
    }
  }
}
