import { PackageError } from "./package_error.ts";

/** The index that pip uses on this machine, so that a mirror or a private index set up for it serves scripts too. */
export async function indexOfPip(signal: AbortSignal): Promise<string> {
  const address = Deno.env.get("PIP_INDEX_URL") || await askPip(signal);
  if (/^https?:$/.test(URL.parse(address)?.protocol ?? "")) return address;

  const fault = address ? "pip's index is not an http or https address" : "There is no pip here to take an index from";
  throw new PackageError(`${fault}. Set sandbox.python.index_url, or PIP_INDEX_URL, to a package index's simple API.`);
}

/** Only pip's help gives the index in force: `pip config` is silent about one that nobody has set. */
async function askPip(signal: AbortSignal): Promise<string> {
  // Isolated, and far from the workspace, where a script could have left a module named pip.
  const options = { args: ["-I", "-m", "pip", "install", "--help"], cwd: "/", env: { COLUMNS: "1000" }, signal };

  try {
    const { stdout } = await new Deno.Command("python3", options).output();
    return /^\s*-i, --index-url .*?\(default (\S+)\)/m.exec(new TextDecoder().decode(stdout))?.[1] ?? "";
  } catch {
    return "";
  }
}
