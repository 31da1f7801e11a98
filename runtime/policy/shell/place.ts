/** Where a command would run. All paths are absolute. */
export interface Place {
  cwd: string;
  workspace: string;
  userHome: string;
  /** Our own home folder. */
  privateFolder: string;
}
