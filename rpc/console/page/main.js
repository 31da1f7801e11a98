/** @import { Run, Script } from "./api_types.d.ts" */

import { Api } from "./api.js";
import { Approvals } from "./approvals.js";
import { Editor } from "./editor.js";
import { attempt, find, hideProblem, showProblem } from "./elements.js";
import { RunList } from "./run_list.js";
import { RunView } from "./run_view.js";
import { signIn, signOut } from "./sign_in.js";
import { ToolList } from "./tool_list.js";

const VIEWS = ["script", "runs", "approvals", "tools"];

const api = new Api();
const approvals = new Approvals(api);
const editor = new Editor(start);
const runView = new RunView(api, approvals);
const runList = new RunList(api);
const toolList = new ToolList(api);

/** @param {Script} script */
async function start(script) {
  /** @type {Run} */
  const { run_id } = await api.post("runs", { ...script, wait: false });

  history.replaceState(null, "", `#script/${run_id}`);
  showView("script");
  runView.open(run_id).catch(showProblem);
}

/** Shows what the address names: a view, as in `#tools`, or a run, as in `#script/<id>`. */
async function route() {
  const [name = "", runId] = location.hash.slice(1).split("/");
  showView(VIEWS.includes(name) ? name : "script");

  if (name === "runs") await runList.show();
  if (name === "tools") await toolList.show();
  if (name === "approvals") approvals.refresh();
  if (name === "script" && runId) editor.offer(await runView.open(runId));
}

/** @param {string} shown */
function showView(shown) {
  for (const view of VIEWS) {
    find("main", view).hidden = view !== shown;
    document.querySelector(`nav [href="#${view}"]`)?.setAttribute("aria-current", view === shown ? "page" : "false");
  }
}

/** Runs until the server rejects the token. The editor keeps its content afterwards. */
async function session() {
  const ended = new AbortController();
  api.addEventListener("unauthorized", () => ended.abort(), { once: true });
  addEventListener("hashchange", () => attempt(route), { signal: ended.signal });

  find("div", "console").hidden = false;
  attempt(route);
  await approvals.watch(ended.signal);

  find("div", "console").hidden = true;
  runView.close();
}

find("button", "sign-out").addEventListener("click", signOut);
find("button", "dismiss").addEventListener("click", hideProblem);

while (true) {
  await signIn(api);
  await session();
}
