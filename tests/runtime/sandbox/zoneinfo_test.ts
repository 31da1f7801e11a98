import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { suite } from "../../support/suite.ts";

// Zones with an oddity each, whose laws have long been still: the system's database may be older than ours.
const SURVEY = `
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

for key in """America/New_York America/Santiago America/St_Johns Asia/Jerusalem Asia/Kathmandu Asia/Tokyo Etc/GMT+5
        Australia/Lord_Howe Europe/Berlin Europe/London Europe/Moscow Pacific/Apia Pacific/Chatham UTC""".split():
    zone = ZoneInfo(key)
    for year in (1890, 1944, 1975, 2011, 2024, 2038, 2100, 2600, 9000):
        days = [datetime(year, 1, 1, tzinfo=UTC) + timedelta(days) for days in range(366)]
        print(key, days[0].astimezone(zone).isoformat())

        for day, next_day in zip(days, days[1:]):
            if day.astimezone(zone).utcoffset() == next_day.astimezone(zone).utcoffset():
                continue
            for half_hours in range(49):
                local = (day + timedelta(minutes=30 * half_hours)).astimezone(zone)
                print(local.isoformat(), local.tzname(), local.dst(), local.fold, local.replace(fold=1).utcoffset())
`;

let talaria;
const test = suite("the standard library", async () => talaria = await testRuntime());

test("zoneinfo, lzma, sqlite3 and ssl work with no configuration", async () => {
  const { output } = await talaria.python(`
import datetime, lzma, sqlite3, ssl, zoneinfo
print(datetime.datetime(2024, 7, 1, tzinfo=zoneinfo.ZoneInfo("Europe/Oslo")).isoformat())
print(sqlite3.connect(":memory:").execute("select 6 * 7").fetchone())`);

  assert.equal(output, "2024-07-01T00:00:00+02:00\n(42,)\n");
});

Deno.test("offsets, abbreviations and folds are those of native Python, far into the future", async () => {
  await using talaria = await testRuntime({ config: { code_execution: { max_output_bytes: 4_000_000 } } });

  const native = await new Deno.Command("python3", { args: ["-c", SURVEY], stderr: "inherit" }).output();
  const { output, error } = await talaria.python(SURVEY);

  assert.equal(error, null);
  assert.deepEqual(output.split("\n"), new TextDecoder().decode(native.stdout).split("\n"));
});

test("every listed zone loads, and an unknown one is refused as CPython refuses it", async () => {
  const { result, error } = await talaria.python(`
import zoneinfo
keys = {zoneinfo.ZoneInfo(key).key for key in zoneinfo.available_timezones()}
refusals = []
for key in ("Mars/Olympus", "Europe/Atlantis", "Europe"):
    try:
        zoneinfo.ZoneInfo(key)
    except zoneinfo.ZoneInfoNotFoundError as error:
        refusals += error.args
[len(keys) > 590, {"UTC", "US/Pacific", "Europe/Kyiv"} <= keys, refusals]`);

  assert.equal(error, null);
  assert.deepEqual(result, [true, true, [
    "No time zone found with key Mars/Olympus",
    "No time zone found with key Europe/Atlantis",
    "No time zone found with key Europe",
  ]]);
});

test("a common module of the standard library is not compiled again, and keeps its source lines", async () => {
  const { result } = await talaria.python(`
import inspect, sys
compiled = []
sys.addaudithook(lambda event, args: event == "compile" and str(args[1]).endswith(".py") and compiled.append(args[1]))
import argparse, zipfile, email.message, xml.etree.ElementTree
[compiled[:], inspect.getsource(zipfile.is_zipfile).splitlines()[0]]`);

  assert.deepEqual(result, [[], "def is_zipfile(filename):"]);
});
