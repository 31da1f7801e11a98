export const EFFECTS = ["read", "network", "write", "execute"] as const;

/** What a call may do outside its run. `write` is any change, messages included. */
export type Effect = typeof EFFECTS[number];

/** A file or folder that a call touches, spelled as the caller spelled it. */
export interface PathAccess {
  path: string;
  access: "read" | "write";
  /** `false` if the call acts on a link itself, and not on what the link leads to. */
  follow?: boolean;
}
