/** The peers. `translate` rewrites a Talaria script to call tools in the peer's own way, and changes nothing else. */

/** Every call in the workloads has one argument. */
const TOOL_CALL = /_call_tool\("(\w+)", \{"(\w+)": (.*)\}\)/g;

/** Nothing is downloaded, and a script may make as many calls as in Talaria. */
const HERMES_CONFIG = {
  security: { tirith_enabled: false, allow_lazy_installs: false },
  model_catalog: { enabled: false },
  lsp: { enabled: false },
  code_execution: { max_tool_calls: 10_000 },
};

function forHermes(script) {
  if (!script.includes("_call_tool")) return script;

  // Its read_file numbers the lines.
  const numbered = script.replace('startswith(f"', 'startswith(f"1|');
  return `from hermes_tools import _call as _call_tool\n${numbered}`;
}

export const PEERS = [
  {
    name: "pydantic-monty",
    version: "1.7.0",
    pythonMinors: [11, 12, 13, 14],
    driver: "monty_driver.py",
    translate: (script) => script.replace(TOOL_CALL, "$1($2=$3)"),
  },
  {
    name: "pyeryx",
    version: "0.11.0",
    pythonMinors: [12, 13, 14],
    driver: "eryx_driver.py",
    translate: (script) => script.replace(TOOL_CALL, "(await $1($2=$3))"),
  },
  {
    name: "hermes-agent",
    version: "0.19.0",
    pythonMinors: [11, 12, 13],
    driver: "hermes_driver.py",
    translate: forHermes,
    homeFiles: { "config.yaml": JSON.stringify(HERMES_CONFIG) },
    hasTerminal: true,
  },
];
