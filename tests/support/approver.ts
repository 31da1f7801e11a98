/** An `approve` callback that gives these answers in order, and then repeats the last. It records each request. */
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
