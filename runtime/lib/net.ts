/** Whether a host name or address, with or without brackets, always means this machine. It makes no DNS lookup. */
export function isLoopback(host: string): boolean {
  return /^((.+\.)?localhost|127(\.\d+){3}|::1|\[::1\])$/i.test(host);
}
