/** `node:test`. Tests run one at a time, and are reported as by Node's `spec` reporter. */

import { mockTracker } from "./test/mock.ts";
import { currentParent, declare, HOOKS } from "./test/runner.ts";

function declarer(isSuite: boolean) {
  const withOptions = (options: object) => (...args: unknown[]) => declare(currentParent(), args, isSuite, options);

  // Node heeds `only` just when it is started with a flag.
  const variants = { skip: withOptions({ skip: true }), todo: withOptions({ todo: true }), only: withOptions({}) };
  return Object.assign(withOptions({}), variants);
}

const [test, suite] = [declarer(false), declarer(true)];
const hooks = HOOKS.map((name) => [name, (body: () => unknown) => void currentParent().hooks[name].push(body)]);

export const exports = Object.assign(test, Object.fromEntries(hooks), {
  test,
  it: test,
  suite,
  describe: suite,
  mock: mockTracker(),
});
