import assert from "node:assert/strict";
import { HeldCalls } from "../../../../runtime/apps/chat/held_calls.ts";
import { questionKey } from "../../../../runtime/apps/cron/job.ts";
import { JobStore } from "../../../../runtime/apps/cron/job_store.ts";
import { parseSchedule } from "../../../../runtime/apps/cron/parse_schedule.ts";
import { Ticker } from "../../../../runtime/apps/cron/ticker.ts";
import { plan } from "../../../../runtime/apps/cron/timetable.ts";
import { Store } from "../../../../runtime/journal/store/store.ts";
import { MIGRATIONS } from "../../../../tools/setup/migrations.ts";
import { scratchFolder } from "../../../support/runtime.ts";

const OK = { status: "ok", output: "", error: null };
const MINUTE = 60_000;

/** One job, and two schedulers that each have their own connection to its store, on a clock that the test sets. */
async function timetable(text, start, more = {}) {
  const stack = new AsyncDisposableStack();
  const home = stack.use(await scratchFolder()).path;
  let now = Date.parse(start);

  const self = { fired: [], notices: [], work: () => OK, owner: {} };
  const servers = [0, 1].map(() => {
    const store = stack.use(new Store(home, { synchronous: "normal" }, MIGRATIONS));
    const jobs = stack.use(new JobStore(store, home, () => now));
    const ticker = new Ticker({
      jobs,
      maxParallel: 4,
      principalFor: () => self.owner,
      notify: ({ message }) => self.notices.push(message),
      fire: () => Promise.try(() => (self.fired.push(new Date(now).toISOString().slice(5, 16)), self.work())),
    });
    return { store, jobs, ticker };
  });

  const schedule = parseSchedule(text, { now, timezone: "America/New_York", minInterval: 1 });
  const job = { id: "a", mandate: { owner: "local" }, schedule, fired: 0, served: [], ...more };
  plan(job, now);
  servers[0].jobs.add(job, 10);

  let turn = 0;
  function tickAt(time) {
    now = new Date(time).getTime();
    for (const { ticker } of turn++ % 2 ? servers.toReversed() : servers) ticker.tick();
  }
  async function jumpTo(time) {
    tickAt(time);
    for (const { ticker } of servers) await ticker.idle();
  }

  return Object.assign(self, {
    servers,
    tickAt,
    jumpTo,
    job: () => servers[1].jobs.find("a", "local"),
    async runUntil(time) {
      while (now < Date.parse(time)) await jumpTo(now + 5 * MINUTE);
    },
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  });
}

Deno.test("two schedulers fire each time once, across both changes of daylight saving", async () => {
  const cases = [
    // 02:30 does not exist on 14 March, and 01:30 comes twice on 7 November.
    ["30 2 * * *", "03-13T00:00", "03-15T12:00", ["03-13T07:30", "03-14T07:00", "03-15T06:30"]],
    ["0,30 2,3 * * *", "03-14T05:00", "03-14T12:00", ["03-14T07:00", "03-14T07:30"]],
    ["0 * * * *", "03-14T05:30", "03-14T08:00", ["03-14T06:00", "03-14T07:00", "03-14T08:00"]],
    ["30 1 * * *", "11-06T00:00", "11-08T12:00", ["11-06T05:30", "11-07T05:30", "11-08T06:30"]],
    ["0,30 1 * * *", "11-07T04:30", "11-07T12:00", ["11-07T05:00", "11-07T05:30"]],
    ["0 0-2 * * *", "11-07T03:30", "11-07T12:00", ["11-07T04:00", "11-07T05:00", "11-07T07:00"]],
    ["0 1,13 * * *", "11-07T04:30", "11-07T19:00", ["11-07T05:00", "11-07T18:00"]],
    ["0 * * * *", "11-07T04:30", "11-07T07:00", ["11-07T05:00", "11-07T06:00", "11-07T07:00"]],
    ["every 1d", "11-06T12:00", "11-08T13:00", ["11-07T12:00", "11-08T12:00"]],
    ["2027-11-07T01:30", "11-07T04:00", "11-07T08:00", ["11-07T05:30"]],
    ["2027-03-14T02:30", "03-14T05:00", "03-14T09:00", ["03-14T07:30"]],
  ];

  for (const [text, from, to, expected] of cases) {
    await using t = await timetable(text, `2027-${from}Z`);
    await t.runUntil(`2027-${to}Z`);
    assert.deepEqual(t.fired, expected, text);
  }
});

Deno.test("missed firings are caught up once, and count once", async () => {
  for (const text of ["every 1h", "0 * * * *"]) {
    await using t = await timetable(text, "2027-01-01T00:00Z", { repeat: 3 });
    await t.jumpTo("2027-01-09T05:20Z");
    await t.runUntil("2027-01-09T10:00Z");
    assert.deepEqual(t.fired, ["01-09T05:20", "01-09T06:00", "01-09T07:00"]);
  }
});

Deno.test("a clock that is set back repeats no time of an expression, and no delay", async () => {
  const cases = { "0 * * * *": ["01-01T01:00", "01-01T02:00", "01-01T03:00"], "1h": ["01-01T01:30"] };

  for (const [text, expected] of Object.entries(cases)) {
    await using t = await timetable(text, "2027-01-01T00:30Z");
    await t.runUntil("2027-01-01T02:10Z");
    await t.jumpTo("2027-01-01T00:30Z");
    await t.runUntil("2027-01-01T03:10Z");
    assert.deepEqual(t.fired, expected);
  }
});

Deno.test("a clock that was a year ahead does not silence a job for a year", async () => {
  const cases = { "0 * * * *": ["01-01T02:00", "01-01T03:00"], "every 1h": ["01-01T01:40", "01-01T02:40"] };

  for (const [text, afterwards] of Object.entries(cases)) {
    await using t = await timetable(text, "2027-01-01T00:30Z");
    await t.jumpTo("2028-02-02T00:35Z");
    await t.jumpTo("2027-01-01T00:40Z");
    await t.runUntil("2027-01-01T03:10Z");
    assert.deepEqual(t.fired, ["02-02T00:35", ...afterwards]);
  }
});

Deno.test("a job never overlaps itself", async () => {
  await using t = await timetable("every 1m", "2027-01-01T00:00Z");
  const slow = Promise.withResolvers();
  t.work = () => slow.promise;

  for (const minute of [1, 2, 3, 4]) t.tickAt(`2027-01-01T00:0${minute}Z`);
  assert.deepEqual(t.fired, ["01-01T00:01"]);

  slow.resolve(OK);
  for (const _ of [1, 2, 3]) await t.jumpTo("2027-01-01T00:04Z");
  assert.deepEqual(t.fired, ["01-01T00:01", "01-01T00:04"]);
});

Deno.test("a process that dies as it delivers leaves the output, and word of the doubt", async () => {
  await using t = await timetable("1m", "2027-01-01T00:00Z");
  const [dying, survivor] = t.servers;

  dying.jobs.claim("a", (job) => (job.nextAt = undefined, true));
  dying.jobs.change("a", ({ current }) => void (current.outcome = { ...OK, output: "news" }));
  dying.jobs[Symbol.dispose]();
  survivor.ticker.tick();

  assert.equal(t.job().last.output, "news");
  assert.match(t.job().last.deliveryError, /may not have arrived/);
});

Deno.test("a process that dies as its job waits for approval leaves no question open", async () => {
  await using t = await timetable("1m", "2027-01-01T00:00Z");
  const [dying, survivor] = t.servers;
  const held = new HeldCalls(survivor.store);

  const job = dying.jobs.claim("a", () => true);
  await assert.rejects(held.ask({ key: questionKey(job), owner: "a job" }, { id: "1" }, AbortSignal.abort()));
  assert.equal(held.open().length, 1);

  dying.jobs[Symbol.dispose]();
  survivor.ticker.tick();
  assert.deepEqual(held.open(), []);
});

Deno.test("a job whose owner is gone is paused, with its firing unspent", async () => {
  await using t = await timetable("1m", "2027-01-01T00:00Z");
  t.owner = undefined;
  await t.runUntil("2027-01-01T00:30Z");

  assert.deepEqual([t.fired, t.job().fired, t.notices.length], [[], 0, 1]);
  assert.match(t.job().paused, /Its owner is gone/);
});
