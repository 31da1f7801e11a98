/** What the launcher runs. The order matters: the command line needs its packages from the start. */

import "./first_run.ts";
import "../cli/main.ts";
