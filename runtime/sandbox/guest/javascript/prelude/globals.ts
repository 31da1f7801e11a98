/** Sets up the globals that every script finds. */

import "./built_ins.ts";
import { AbortController, AbortSignal } from "./abort.ts";
import { _call_tool, tools } from "./bridge.ts";
import { Buffer } from "./buffer.ts";
import { console } from "./console.ts";
import { crypto } from "./crypto.ts";
import { define } from "./define.ts";
import { DOMException } from "./dom_exception.ts";
import { Event, EventTarget } from "./events.ts";
import { Intl } from "./intl.ts";
import { EXIT } from "./outcome.ts";
import { performance } from "./performance.ts";
import { process } from "./process.ts";
import { fetch, require } from "./refusals.ts";
import { watch, watchCalls } from "./rejections.ts";
import { mendStack } from "./stack.ts";
import { structuredClone } from "./structured_clone.ts";
import { atob, btoa, TextDecoder, TextEncoder } from "./text_coding.ts";
import { timerGlobals } from "./timers.ts";
import { ToolError } from "./tool_error.ts";
import { URL } from "./url.ts";
import { URLSearchParams } from "./url_search_params.ts";

/** What the compiler's additions to a script call. */
const hooks = {
  watch,
  watchCalls,
  import: watchCalls((name) => Promise.try(require, name)),

  caught(thrown: unknown): void {
    if (thrown === EXIT) throw thrown;
    mendStack(thrown);
  },

  keepFunction(name: string, declared: object): void {
    Reflect.set(globalThis, name, Object.defineProperty(declared, "name", { value: name }));
  },
};

/** A script is the main module, so `if (require.main === module)` holds. */
const module = { exports: {} };
Object.assign(require, { main: module });

define(globalThis, { _call_tool, tools, ToolError, __talaria: hooks });
define(globalThis, { console, process, Buffer, global: globalThis, module, require, ...timerGlobals });
define(globalThis, { AbortController, AbortSignal, DOMException, Event, EventTarget, URL, URLSearchParams });
define(globalThis, { atob, btoa, crypto, Intl, performance, structuredClone, TextDecoder, TextEncoder });
define(globalThis, { fetch: watchCalls(fetch) });
