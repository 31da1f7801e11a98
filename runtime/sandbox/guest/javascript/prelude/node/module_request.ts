/** What the compiler in V8 tells the loader in QuickJS about the imports of a module. */

/** Each binding's own name, and the export that it imports. `null` stands for the namespace. */
export type Bindings = [local: string, imported: string | null][];

/** One `import`, or one `export … from`. */
export interface ModuleRequest {
  specifier: string;
  line: number;
  bindings: Bindings;
  /** Whether it is `export * from`. */
  exportsAll: boolean;
}

export const FILE_SPECIFIER = /^(\.\.?(\/|$)|\/|file:)/;

/** Code that needs `recordMatches`. */
export const READS_LAST_MATCH = /\bRegExp(\.(\$|input|last[MP]|(left|right)Context)|\[["']\$)|\}\s*=\s*RegExp\b/;
