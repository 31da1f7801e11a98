/** Runs that import a package, once it is installed, against Debian's Python with the same packages from pip. */

import { join } from "node:path";
import { scratchFolder, testRuntime } from "../support/runtime.ts";
import { inTurns, mean, PYTHON, spawn, startPython, succeeded, WARM_UP_RUNS, warmed } from "./timing.ts";
import { CLEAN_PYTHON } from "./workloads.ts";

export async function* packages() {
  await using venv = await scratchFolder();
  const python = join(venv.path, "bin", "python");
  await spawn(PYTHON, ["-m", "venv", venv.path]);
  await spawn(python, ["-m", "pip", "install", "--quiet", "numpy", "pandas"]);

  await using t = await warmed(await testRuntime({ config: { code_execution: { native_python: PYTHON } } }));
  const run = (count, code, language = "python") => () => mean(count, () => succeeded(t[language](code)));
  const natively = (code) => () => mean(3, () => spawn(python, ["-c", code]));

  // Its template has a warm-up of its own.
  await run(WARM_UP_RUNS, "import numpy")();

  const [nativeNumpy, numpy, nativePandas, pandas, p, clean, zod] = await inTurns(
    5,
    natively("import numpy"),
    run(20, "import numpy"),
    natively("import pandas"),
    run(3, "import pandas"),
    startPython,
    run(100, CLEAN_PYTHON),
    run(5, 'import { z } from "zod"', "js"),
  );

  const row = (work, value, name, baseline, atMost) => ({
    work,
    value,
    unit: "ms",
    baseline: { name, value: baseline },
    atMost,
  });
  yield row("Run that imports numpy", numpy, "python3", nativeNumpy, 0.5);
  yield row("Run that imports pandas", pandas, "python3", nativePandas, 1.3);
  yield row("Clean Python run between them", clean, "P", p, 1 / 3);
  yield row("JavaScript run that imports zod", zod, "P", p);
}
