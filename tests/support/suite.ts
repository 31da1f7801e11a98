/**
 * Declares one test whose steps share a fixture, and gives the function that adds a step. Separate tests cannot share
 * a runtime: its sandboxes and timers outlive each of them, which Deno reports as a leak. Here the check comes after
 * the fixture is closed. `open` gives the fixture, which must be disposable.
 */
export function suite(name, open, { ignore = false, beforeEach } = {}) {
  const steps = [];

  Deno.test(name, { ignore }, async ({ step }) => {
    await using _fixture = await open();

    for (const { name, body, ignore } of steps) {
      beforeEach?.();
      await step({ name, ignore, fn: body });
    }
  });
  return (name, body, { ignore = false } = {}) => void steps.push({ name, body, ignore });
}
