import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { z } from "zod";
import { type App, route, type RouteDeps } from "./route.ts";

const SECONDS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300];

/** Counters cover this process and all tokens. The gauges of runs cover the whole store. */
export function addMetrics(app: App, { kernel, closed }: RouteDeps): void {
  const { runner, dispatcher, registry: tools, journal, sandboxes } = kernel;
  const registry = new Registry();
  const metric = (name: string, help: string) => ({ name: `talaria_${name}`, help, registers: [registry] });

  const runs = new Counter({ ...metric("runs_total", "Runs that ended or stopped."), labelNames: ["status"] });
  const runTime = new Histogram({ ...metric("run_duration_seconds", "From acceptance to the end."), buckets: SECONDS });
  const calls = new Counter({ ...metric("tool_calls_total", "Tool calls."), labelNames: ["tool", "outcome"] });
  const callTime = new Histogram({
    ...metric("tool_call_duration_seconds", "With waits for approval."),
    buckets: SECONDS,
  });
  const requests = new Counter({ ...metric("http_requests_total", "Requests to the API."), labelNames: ["status"] });
  const open = new Gauge({ ...metric("runs", "Runs that have not ended."), labelNames: ["status"] });
  const processes = new Gauge(metric("sandbox_processes", "Sandbox processes, busy or idle."));
  const memory = new Gauge(metric("resident_memory_bytes", "The host's resident size."));

  function observe<Observer>(observers: Set<Observer>, observer: Observer): void {
    observers.add(observer);
    closed.addEventListener("abort", () => observers.delete(observer));
  }

  observe(runner.observers, ({ status, duration_seconds }) => {
    runs.inc({ status });
    runTime.observe(duration_seconds);
  });

  observe(dispatcher.observers, ({ tool, error, duration_ms }) => {
    // A script can make names up, and each would be a new series.
    calls.inc({ tool: tools.tools.has(tool) ? tool : "unknown", outcome: error?.code ?? "success" });
    callTime.observe(duration_ms / 1000);
  });

  app.use(async (context, next) => {
    await next();
    requests.inc({ status: context.res.status });
  });

  route(app, {
    method: "get",
    path: "/metrics",
    operationId: "getMetrics",
    summary: "Prometheus metrics",
    responses: { 200: { description: "The text format.", content: { "text/plain": { schema: z.string() } } } },
  }, async () => {
    journal.index.markOrphansInterrupted();
    for (const status of ["queued", "running", "awaiting_approval", "awaiting_tool_results"] as const) {
      open.set({ status }, journal.index.count(status));
    }
    processes.set(sandboxes.size);
    memory.set(Deno.memoryUsage().rss);

    return new Response(await registry.metrics(), { headers: { "content-type": registry.contentType } });
  });
}
