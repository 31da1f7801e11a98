/** The wait that an answer asks for, in seconds. The header holds either those or a date. */
export function retryAfter(headers: Record<string, string> = {}): number | undefined {
  const { "retry-after-ms": milliseconds, "retry-after": given = "" } = headers;

  const readings = [Number(milliseconds) / 1000, Number(given || NaN), (Date.parse(given) - Date.now()) / 1000];
  const seconds = readings.find(Number.isFinite);
  return seconds === undefined ? undefined : Math.max(0, seconds);
}
