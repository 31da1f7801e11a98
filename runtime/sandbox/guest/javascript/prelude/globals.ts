/** Sets up the globals that every script finds. */

import "./built_ins.ts";
import { _call_tool, tools } from "./bridge.ts";
import { define } from "./define.ts";
import { Buffer } from "./node/buffer.ts";
import { console } from "./node/console.ts";
import { process } from "./node/process.ts";
import { require } from "./node/refusals.ts";
import { timerGlobals } from "./node/timers.ts";
import { EXIT } from "./outcome.ts";
import { watch, watchCalls } from "./rejections.ts";
import { mendStack } from "./stack.ts";
import { ToolError } from "./tool_error.ts";
import { AbortController, AbortSignal } from "./web/abort.ts";
import { crypto } from "./web/crypto.ts";
import { DOMException } from "./web/dom_exception.ts";
import { Event, EventTarget } from "./web/events.ts";
import { fetch } from "./web/fetch.ts";
import { Headers } from "./web/headers.ts";
import { Intl } from "./web/intl.ts";
import { performance } from "./web/performance.ts";
import { Response } from "./web/response.ts";
import { structuredClone } from "./web/structured_clone.ts";
import { atob, btoa, TextDecoder, TextEncoder } from "./web/text_coding.ts";
import { URL } from "./web/url.ts";
import { URLSearchParams } from "./web/url_search_params.ts";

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
define(globalThis, { fetch: watchCalls(fetch), Headers, Response });
