// @ts-check

/** Where every copy of `@opentelemetry/api` keeps its state, so that the client need not depend on it. */
const API = Symbol.for("opentelemetry.js.api.1");
const SPAN = Symbol.for("OpenTelemetry Context Key SPAN");

/**
 * The given W3C trace context, or else the active span's if the program uses OpenTelemetry.
 * @param {string} [traceparent]
 * @returns {Record<string, string>}
 */
export function traceHeaders(traceparent) {
  if (traceparent) return { traceparent };

  const span = Reflect.get(globalThis, API)?.context?.active().getValue(SPAN)?.spanContext();
  if (!span || /^0+$/.test(span.traceId)) return {};

  const tracestate = span.traceState?.serialize();
  const flags = span.traceFlags.toString(16).padStart(2, "0");
  return { traceparent: `00-${span.traceId}-${span.spanId}-${flags}`, ...tracestate && { tracestate } };
}
