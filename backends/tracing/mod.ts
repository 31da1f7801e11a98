import { fetchExtra } from "../../runtime/extras/mod.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import { messageOf } from "../../runtime/lib/errors.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { Tracer } from "../../runtime/lib/tracer.ts";

/**
 * Returns a tracer if the `OTEL_*` variables ask for one. They may be meant for another program, so one that cannot be
 * followed gives a warning and not an error.
 */
export async function openTracer(env: Environment, version: string, notify: Notify): Promise<Tracer | undefined> {
  const setting = (name: string) => (env[`OTEL_${name}`] ?? "").trim().toLowerCase();
  const otlp = (name: string) => setting(`EXPORTER_OTLP_TRACES_${name}`) || setting(`EXPORTER_OTLP_${name}`);

  const exporters = setting("TRACES_EXPORTER") || (otlp("ENDPOINT") ? "otlp" : "none");
  if (exporters === "none" || setting("SDK_DISABLED") === "true") return undefined;

  try {
    const protocol = otlp("PROTOCOL") || "http/protobuf";
    if (!exporters.split(/\s*,\s*/).includes("otlp")) {
      throw new Error(`OTEL_TRACES_EXPORTER is ${exporters}. Set it to otlp, or to none.`);
    }
    if (protocol !== "http/protobuf" && protocol !== "http/json") {
      throw new Error(
        `The OTLP protocol ${protocol} is not supported. Set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL to http/protobuf, ` +
          "and OTEL_EXPORTER_OTLP_TRACES_ENDPOINT to the collector's HTTP address.",
      );
    }
    // The exporter would send the spans to its default address instead.
    if (otlp("ENDPOINT") && !(/^https?:\/\//.test(otlp("ENDPOINT")) && URL.canParse(otlp("ENDPOINT")))) {
      throw new Error("The OTLP endpoint is not a whole URL. Start it with http:// or https://.");
    }

    await fetchExtra("tracing", notify);
    const { OtlpTracer } = await import("./otlp_tracer.ts");
    return new OtlpTracer({ env, protocol, version, notify });
  } catch (error) {
    notify({ level: "warning", message: `Tracing is off. ${messageOf(error)}` });
    return undefined;
  }
}
