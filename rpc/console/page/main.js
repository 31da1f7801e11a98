/** @import { Run, Submission } from "./api_types.d.ts" */

import { queryInAddress } from "./address.js";
import { Api } from "./api.js";
import { Approvals } from "./approvals.js";
import { Batches } from "./batches.js";
import { Editor } from "./editor.js";
import { attempt, find, hideProblem, showProblem } from "./elements.js";
import { ignoreRepeatedPresses, keepFocus } from "./focus.js";
import { RunList } from "./run_list.js";
import { optionsOf } from "./run_options.js";
import { RunView } from "./run_view.js";
import { signIn, signOut } from "./sign_in.js";
import { ToolList } from "./tool_list.js";

const VIEWS = ["script", "runs", "approvals", "batches", "tools"];
const RUN_ID_CHARS = 36;

const api = new Api();
const approvals = new Approvals(api);
const editor = new Editor(start);
const runView = new RunView(api, approvals);
const runList = new RunList(api);
const batches = new Batches(api);
const toolList = new ToolList(api);

/** @param {Submission} submission */
async function start(submission) {
  /** @type {Run} */
  const { run_id } = await api.post("runs", { ...submission, wait: false });

  history.pushState(null, "", `#script/${run_id}`);
  showView("script");
  runView.open(run_id).catch(showProblem);
  return run_id;
}

/** Shows what the address names: a view, as in `#tools` or `#runs?status=error`, or a run, as in `#script/<id>`. */
async function route() {
  // The page is about to be loaded again, to sign in with that token.
  if (queryInAddress().has("token")) return;

  const [name = "", runId] = location.hash.slice(1).split(/[/?]/);
  const view = VIEWS.includes(name) ? name : "script";
  showView(view);

  if (view === "runs") await runList.show();
  if (view === "batches") await batches.show();
  if (view === "tools") await toolList.show();
  if (view === "approvals") approvals.refresh();
  if (view === "script") await (name === "script" && runId ? openRun(runId) : runView.close());
}

/** @param {string} id A run's id, or the start of one. */
async function openRun(id) {
  const address = location.hash;
  const [match, another] = id.length < RUN_ID_CHARS ? await api.runsStartingWith(id) : [];
  if (location.hash !== address) return;
  if (match) return location.replace(another ? `#runs?search=${id}` : `#script/${match.run_id}`);

  const run = await runView.open(id);
  editor.offer(run, optionsOf(run, api.rights));
}

/** @param {string} shown */
function showView(shown) {
  for (const view of VIEWS) {
    find("main", view).hidden = view !== shown;
    find("a", `to-${view}`).ariaCurrent = view === shown ? "page" : "false";
  }
  // The link leads back to the run that was on show.
  if (shown === "script") find("a", "to-script").href = location.hash || "#script";
}

function showConnection() {
  find("p", "offline").hidden = api.isConnected;
  // What was on show may have changed meanwhile, or may never have loaded.
  if (api.isConnected) attempt(route);
}

/**
 * Runs until the server rejects the token. The editor keeps its content afterwards.
 * @param {boolean} takesFocus Whether the focus was in the form for signing in.
 */
async function session(takesFocus) {
  const ended = new AbortController();
  const { signal } = ended;
  api.addEventListener("unauthorized", () => ended.abort(), { once: true });
  api.addEventListener("connection", showConnection, { signal });
  addEventListener("hashchange", () => attempt(route), { signal });

  // Only the main token may change rules, and only it may see batches.
  find("a", "to-batches").hidden = !api.rights.may_change_rules;
  find("div", "console").hidden = false;
  find("p", "offline").hidden = true;
  attempt(route);
  if (takesFocus) VIEWS.map((view) => find("a", `to-${view}`)).find((link) => link.ariaCurrent === "page")?.focus();
  await approvals.watch(signal);

  find("div", "console").hidden = true;
  runView.close();
}

// A link that differs only after its # loads no page, so its token would go unread.
addEventListener("hashchange", () => queryInAddress().has("token") && location.reload());
keepFocus();
ignoreRepeatedPresses();
find("button", "sign-out").addEventListener("click", signOut);
find("button", "dismiss").addEventListener("click", hideProblem);

while (true) await session(await signIn(api));
