/** An `approve` callback that gives these answers in turn, and the last one from then on. It keeps what it was asked. */
export function approver(...answers) {
  const asked = [];

  function approve(request) {
    asked.push(request);
    return answers[Math.min(asked.length, answers.length) - 1];
  }
  return { approve, asked };
}

export function exists(path) {
  return Deno.lstat(path).then(() => true, () => false);
}
