/** A position in a trace, as the headers of W3C Trace Context give it. */
export interface TraceHeaders {
  traceparent?: string;
  tracestate?: string;
}

/** Names and numbers only. Never a script, arguments, results or the text of an error, which may hold anything. */
export type SpanAttributes = Record<string, string | number | boolean | string[] | undefined>;

export interface SpanOptions {
  name: string;
  attributes: SpanAttributes;
  /** Set for a request to another service. */
  isClient?: boolean;
  /** By default, the span of the calling code. */
  parent?: TraceHeaders;
  /** A span that led to this one without being its parent. */
  link?: TraceHeaders;
  /** Work that throws after this has aborted was cancelled, and has not failed. */
  signal?: AbortSignal;
}

export interface Span {
  readonly headers: TraceHeaders;
  rename(name: string): void;
  set(attributes: SpanAttributes): void;
  /** `type` is one of a few fixed words, such as an error's code. */
  fail(type: string): void;
}

/** Records spans. A runtime has none while tracing is off. Disposing of it sends the spans that are left. */
export interface Tracer extends AsyncDisposable {
  /** The span of the calling code. It is empty if there is none. */
  current(): TraceHeaders;
  /** Calls `work` with another program's span as the current one. Missing or invalid headers start a new trace. */
  joining<Result>(headers: TraceHeaders, work: () => Result): Result;
  /** Calls `work` at once, in a new span that ends with it. */
  inSpan<Result>(options: SpanOptions, work: (span: Span) => Promise<Result>): Promise<Result>;
}
