/** A path as it is seen after each of these `-C` options in turn. */
export function underFolders(folders: readonly string[], path: string): string {
  return [...folders, path].reduce((outer, inner) => inner.startsWith("/") ? inner : `${outer || "."}/${inner}`);
}
