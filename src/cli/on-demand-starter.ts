/**
 * The hooks that 0.1.0 installed name this file, and run it when nothing listens on their port. It moves them to the
 * socket and starts the gateway. The agents' own settings are left for `install`, since the agents are running.
 */

import { wiredAgents } from "../agents/wiring-registry.ts";
import { socketPath } from "../state/socket.ts";
import { applyChanges } from "../wiring/files/changes.ts";
import { Installation } from "../wiring/installation.ts";
import { isOnPort, LINK_FILE } from "../wiring/link.ts";
import { readOnDemand, startCommand } from "../wiring/on-demand.ts";

function moveToSocket(installation: Installation, state: string): void {
  const { link } = installation;
  if (!link || !isOnPort(link) || link.notes !== state) return;
  // The URL stays for an agent that has the earlier extension loaded, and reads the link again for each session.
  const changes = installation.relink({ ...link, socket: socketPath(state), start: startCommand(state) });
  // Several hooks may be doing this at once, so none takes a change back. The link goes last, as the sign of success.
  const isLink = ({ path }: { path: string }): number => Number(path.endsWith(LINK_FILE));
  for (const change of changes.sort((a, b) => isLink(a) - isLink(b))) applyChanges([change]);
}

const state = process.argv[2] as string;
const settings = readOnDemand(state);
// The calling agent's home may be another than the one that the last `install` saw.
for (const env of settings ? [process.env, settings.env] : []) {
  for (const agent of wiredAgents) {
    try {
      moveToSocket(new Installation(agent, env), state);
    } catch {
      // Its files were edited or cannot be written. It goes on posting to the port, which `doctor` reports.
    }
  }
}
await import("./on-demand-launch.ts");
