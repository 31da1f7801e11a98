/** Whether a host's name or address, with or without brackets, can only mean this machine. It looks nothing up. */
export function isLoopback(host: string): boolean {
  return /^((.+\.)?localhost|127(\.\d+){3}|::1|\[::1\])$/i.test(host);
}
