/** Runs a script from stdin on Node, as the body of an async function, with a Talaria server's tools as its globals. */

const { readFileSync } = require("node:fs");
const { runInThisContext } = require("node:vm");

const { url, token, code, inputs } = JSON.parse(readFileSync(0, "utf8"));

class ToolError extends Error {
  constructor(message, code, tool) {
    super(message);
    Object.assign(this, { code, tool });
  }
}
ToolError.prototype.name = "ToolError";

async function _call_tool(name, args = {}) {
  const response = await fetch(`${url}/v1/tools/${name}`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify(args),
  });

  const body = await response.json();
  if (!response.ok) throw new ToolError(body.error.message, body.error.code, name);
  return body;
}

const tools = new Proxy({}, { get: (_target, name) => (args) => _call_tool(name, args) });
Object.assign(globalThis, { _call_tool, tools, ToolError, inputs, require, module });

runInThisContext(`(async () => {${code}\n})()`);
