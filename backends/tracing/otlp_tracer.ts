import { AsyncLocalStorage } from "node:async_hooks";
import * as api from "@opentelemetry/api";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from "@opentelemetry/sdk-trace-base";
import { settlesWithin } from "../../runtime/lib/async.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { Span, SpanOptions, TraceHeaders, Tracer } from "../../runtime/lib/tracer.ts";
import { innermostMessage, sentence } from "../http/failure_text.ts";

/** How long a collector that is down can delay the end of a command. */
const LAST_EXPORT_MS = 2000;

const propagator = new W3CTraceContextPropagator();

interface Options {
  env: Environment;
  protocol: "http/protobuf" | "http/json";
  version: string;
  notify: Notify;
}

/** Sends spans to an OTLP collector. It registers nothing globally, so a program's own OpenTelemetry is unaffected. */
export class OtlpTracer implements Tracer {
  readonly #provider: BasicTracerProvider;
  readonly #tracer: api.Tracer;
  readonly #contexts = new AsyncLocalStorage<api.Context>();
  /** The span of the process that started this one. */
  readonly #inherited: api.Context;
  readonly #notify: Notify;
  #isFailing = false;

  constructor({ env, protocol, version, notify }: Options) {
    using _variables = exposeVariables(env);

    const exporter = protocol === "http/json" ? new JsonExporter() : new ProtobufExporter();
    const service = resourceFromAttributes({ "service.name": "talaria", "service.version": version });
    this.#provider = new BasicTracerProvider({
      resource: defaultResource().merge(service).merge(detectResources({ detectors: [envDetector] })),
      spanProcessors: [new BatchSpanProcessor(this.#reportingFailures(exporter))],
    });
    this.#tracer = this.#provider.getTracer("talaria", version);
    this.#inherited = contextOf({ traceparent: env.TRACEPARENT, tracestate: env.TRACESTATE });
    this.#notify = notify;
  }

  current(): TraceHeaders {
    return headersOf(this.#context());
  }

  joining<Result>(headers: TraceHeaders, work: () => Result): Result {
    return this.#contexts.run(contextOf(headers), work);
  }

  async inSpan<Result>(options: SpanOptions, work: (span: Span) => Promise<Result>): Promise<Result> {
    const { name, attributes, isClient, signal } = options;
    const parent = options.parent ? contextOf(options.parent) : this.#context();
    const linked = options.link && api.trace.getSpanContext(contextOf(options.link));
    const kind = isClient ? api.SpanKind.CLIENT : api.SpanKind.INTERNAL;

    const started = this.#tracer.startSpan(name, { kind, attributes, links: linked && [{ context: linked }] }, parent);
    const context = api.trace.setSpan(parent, started);
    const span: Span = {
      get headers() {
        return headersOf(context);
      },
      rename: (name) => started.updateName(name),
      set: (more) => started.setAttributes(more),
      fail: (type) => started.setAttribute("error.type", type).setStatus({ code: api.SpanStatusCode.ERROR }),
    };

    try {
      return await this.#contexts.run(context, work, span);
    } catch (error) {
      if (signal?.aborted) span.set({ "talaria.cancelled": true });
      else span.fail(error instanceof ToolError ? error.code : "_OTHER");
      throw error;
    } finally {
      started.end();
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (!await settlesWithin(this.#provider.shutdown(), LAST_EXPORT_MS)) this.#warn("It did not take them in time");
  }

  /** Outside Talaria's own spans, that of a program which embeds it comes first. */
  #context(): api.Context {
    return this.#contexts.getStore() ?? (api.trace.getActiveSpan() ? api.context.active() : this.#inherited);
  }

  /** The SDK drops spans silently. */
  #reportingFailures(exporter: SpanExporter): SpanExporter {
    return {
      export: (spans, onDone) =>
        exporter.export(spans, (result) => {
          if (result.code === 0) this.#isFailing = false;
          else this.#warn(innermostMessage(result.error));
          onDone(result);
        }),
      shutdown: () => exporter.shutdown(),
    };
  }

  #warn(reason: string): void {
    const message = `Spans were not sent to the collector: ${sentence(reason)} Check OTEL_EXPORTER_OTLP_ENDPOINT.`;
    if (!this.#isFailing) this.#notify({ level: "warning", message });
    this.#isFailing = true;
  }
}

function contextOf(headers: TraceHeaders): api.Context {
  return propagator.extract(api.ROOT_CONTEXT, headers, api.defaultTextMapGetter);
}

function headersOf(context: api.Context): TraceHeaders {
  const headers = {};
  propagator.inject(context, headers, api.defaultTextMapSetter);
  return headers;
}

/** The SDK reads the process's variables as it is constructed. This adds those of `.env` for that time. */
function exposeVariables(env: Environment): Disposable {
  const added = Object.keys(env).filter((name) => name.startsWith("OTEL_") && !Deno.env.get(name));
  for (const name of added) Deno.env.set(name, env[name]!);

  return { [Symbol.dispose]: () => added.forEach((name) => Deno.env.delete(name)) };
}
