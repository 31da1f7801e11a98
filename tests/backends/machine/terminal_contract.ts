import assert from "node:assert/strict";

/**
 * What every `TerminalBackend` must do. `open()` gives `{ backend }`, disposable, whose commands have `PASSED=yes`
 * passed through from a host environment that also holds `HELD_BACK_TOKEN`.
 */
export function terminalContract(name, open) {
  const test = (behaviour, body) =>
    Deno.test(`${name} terminal: ${behaviour}`, async () => {
      await using opened = await open();
      await body(opened.backend);
    });

  test("gives both streams and the exit status", async (backend) => {
    assert.deepEqual(await run(backend, "echo $0; echo err >&2; exit 7"), ["bash\n", "err\n", 7]);
  });

  test("reports death by a signal as 128 + n", async (backend) => {
    assert.deepEqual(await run(backend, "kill -TERM $$"), ["", "", 143]);
  });

  test("carries any bytes in and out", async (backend) => {
    const bytes = Uint8Array.from({ length: 3_000_000 }, (_, at) => at % 251);
    const shell = await start(backend, "cat", bytes);

    const [stdout] = await Promise.all([new Response(shell.stdout).bytes(), new Response(shell.stderr).bytes()]);
    await shell.gone();
    assert.deepEqual(stdout, bytes);
  });

  test("gives secrets only by name", async (backend) => {
    assert.deepEqual(await run(backend, 'echo "$PASSED ${HELD_BACK_TOKEN-unset}"'), ["yes unset\n", "", 0]);
  });

  test("agrees with bash about the home folder", async (backend) => {
    assert.deepEqual(await run(backend, "echo ~"), [`${backend.home}\n`, "", 0]);
  });

  test("runs shells side by side", async (backend) => {
    const waiting = await start(backend, "sleep 300");
    assert.deepEqual(await run(backend, "echo second"), ["second\n", "", 0]);

    await waiting.kill();
    assert.deepEqual(await collect(waiting), ["", "", 137]);
  });

  test("kills a shell that has only just started, twice over", async (backend) => {
    const shell = await start(backend, "sleep 300");

    await Promise.all([shell.kill(), shell.kill()]);
    assert.deepEqual(await collect(shell), ["", "", 137]);
  });

  test("tells of the exit while a job holds the outputs, and can still kill the job", async (backend) => {
    const shell = await start(backend, "(trap '' TERM HUP; sleep 300 & sleep 300) & echo up");
    assert.equal(await shell.exited, 0);

    await shell.kill();
    assert.deepEqual(await collect(shell), ["up\n", "", 0]);
  });

  test("starts nothing for a caller who has given up", async (backend) => {
    await assert.rejects(backend.start("true", { signal: AbortSignal.abort() }), { name: "AbortError" });
  });
}

export async function start(backend, script, input = new Uint8Array(0)) {
  const shell = await backend.start(script, { signal: new AbortController().signal });
  ReadableStream.from([input]).pipeTo(shell.stdin).catch(() => {});
  return shell;
}

/** Stdout, stderr and the status. The outputs end only when every process that holds them has. */
export async function collect(shell) {
  const ending = await Promise.all([
    new Response(shell.stdout).text(),
    new Response(shell.stderr).text(),
    shell.exited,
  ]);
  await shell.gone();
  return ending;
}

export async function run(backend, script) {
  return await collect(await start(backend, script));
}
