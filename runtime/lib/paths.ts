/** Whether an absolute, normalised path is `folder` or lies below it. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);
}

/** Replaces a leading `~` with the home folder. Without a home, the path stays as it is. */
export function expandHome(path: string, home: string | undefined): string {
  return path.replace(/^~(?=\/|$)/, () => home ?? "~");
}
