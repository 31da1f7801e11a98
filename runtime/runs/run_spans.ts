import { type Call, Dispatcher } from "../dispatch.ts";
import type { RunIndex } from "../journal/run_index.ts";
import type { RunLog } from "../journal/run_log.ts";
import type { TraceHeaders, Tracer } from "../lib/tracer.ts";
import { FILE_ACCESS } from "../policy/file_access.ts";
import type { RunResult } from "./script.ts";

/** Gives each attempt at a run a span, and keeps all of a run's attempts in one trace. */
export class RunSpans {
  readonly tracer: Tracer;
  readonly #index: RunIndex;
  readonly #spans = new WeakMap<RunLog, TraceHeaders>();

  constructor(tracer: Tracer, index: RunIndex) {
    this.tracer = tracer;
    this.#index = index;
  }

  /** A resumed run goes under the span that started it, and links to the one that resumed it. */
  trace(log: RunLog, language: string, isResumed: boolean, work: () => Promise<RunResult>): Promise<RunResult> {
    const caller = this.tracer.current();
    const parent = isResumed ? this.#storedParent(log) : undefined;
    const link = parent && parent.traceparent !== caller.traceparent ? caller : undefined;
    const attributes = { "talaria.run.id": log.id, "talaria.run.language": language, "talaria.run.resumed": isResumed };

    return this.tracer.inSpan({ name: `run ${language}`, attributes, parent, link }, async (span) => {
      this.#spans.set(log, span.headers);
      if (!parent) log.append("trace", 0, JSON.stringify(caller.traceparent ? caller : span.headers));
      if (!parent && !log.isDeferred) log.flush();

      const result = await work();
      const { status, engine, error_code, tool_calls_made } = result;
      span.set({
        "talaria.run.status": status,
        "talaria.run.engine": engine ?? undefined,
        "talaria.run.tool_calls": tool_calls_made,
      });
      if (status === "error" || status === "timeout") span.fail(error_code ?? "script_error");
      return result;
    });
  }

  spanOf(log: RunLog): TraceHeaders | undefined {
    return this.#spans.get(log);
  }

  /** The run has been claimed by now, so a damaged entry must not keep it from starting. */
  #storedParent(log: RunLog): TraceHeaders | undefined {
    try {
      const [entry] = this.#index.page(log.number, { kinds: ["trace"] });
      return entry && JSON.parse(entry.data);
    } catch {
      return undefined;
    }
  }
}

/** Gives each call a span. It takes the place of the plain dispatcher only while tracing is on. */
export class TracedDispatcher extends Dispatcher {
  readonly #runSpans: RunSpans;

  constructor(runSpans: RunSpans, ...rest: ConstructorParameters<typeof Dispatcher>) {
    super(...rest);
    this.#runSpans = runSpans;
  }

  override dispatch(call: Call): Promise<string> {
    const { id, tool, log, scope, signal, fromScript } = call;
    if (tool === FILE_ACCESS) return super.dispatch(call);

    // A script can put anything in the name of a tool that does not exist.
    const isKnown = () =>
      (call.hostTool ?? call.callerTool) !== undefined || scope.enabled.tools.has(tool) || this.hasTool(tool);
    const run = this.#runSpans.spanOf(log);
    const attributes = {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.type": "function",
      ...run && { "talaria.run.id": log.id, "talaria.call.id": id },
    };

    // A script's calls come from its sandbox's pipe, and so not from code that is inside the run's span.
    const options = { name: "execute_tool", attributes, parent: fromScript ? run : undefined, signal };
    return this.#runSpans.tracer.inSpan(options, (span) =>
      super.dispatch(call).finally(() => {
        // The tools of an MCP server are known only once the call has started it.
        const name = isKnown() ? tool : "unknown";
        span.rename(`execute_tool ${name}`);
        span.set({ "gen_ai.tool.name": name });
      }));
  }
}
