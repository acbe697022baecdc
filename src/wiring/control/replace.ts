/** Puts a gateway of this build, with today's settings, in the place of the one that hooks have started. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { statePath } from "../../state/layout.ts";
import { createFileSync } from "../../state/private-file.ts";
import { readOnDemand, startCommand } from "../on-demand.ts";
import type { GatewayStatus } from "./status.ts";
import { stopAt } from "./stop.ts";

/** Stops it, and gives the function that starts its successor. That resolves to any warnings. */
export async function handOver({
  state,
  outputs,
  open_sessions,
}: GatewayStatus): Promise<() => Promise<string[]>> {
  // A running agent may have the hooks of 0.1.0 in its memory, and then knows only their port.
  const port = open_sessions ? readOnDemand(state)?.port : undefined;
  await stopAt(state);
  // The gateway of 0.1.0 leaves no such note.
  createFileSync(statePath(state, "atofNote"), outputs.atof ?? "");
  const [program, ...args] = startCommand(state);
  return () =>
    promisify(execFile)(program as string, port ? [...args, String(port)] : args).then(
      () => [],
      () => [`The gateway did not start again. Its log is ${statePath(state, "onDemandLog")}.`],
    );
}
