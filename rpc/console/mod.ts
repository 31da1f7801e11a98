import { Hono } from "hono";

/** The web console. */
export function consoleApp(): Hono {
  return new Hono().get("/", (c) => c.html("<!doctype html><title>Talaria</title>"));
}
