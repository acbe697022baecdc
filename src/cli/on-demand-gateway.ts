/** The gateway that hooks start. It ends on `stop`, and when `install` or `uninstall` changes its settings. */
import { existsSync } from "node:fs";
import { builtInAgents } from "../agents/registry.ts";
import { startOnDemand } from "../hosting/on-demand.ts";
import { statePath } from "../state/layout.ts";
import { exit, exitWith } from "./exit.ts";
import { watchSignals } from "./interruption.ts";
import { GATEWAY_HEAP, limitHeap } from "./tuning/heap-limits.ts";

async function serve(state: string, oldPort: number | undefined): Promise<void> {
  limitHeap(GATEWAY_HEAP);
  const signals = watchSignals();
  const local = await startOnDemand(state, builtInAgents, oldPort);
  // The starter may have given up waiting.
  process.send?.("listening", () => {});

  await signals.cutShort(Promise.race([local.outdated, local.stopRequested]));
  // After an uninstall no start follows, and a signal may mean that the machine is going down with its agents.
  const keepOpen = !signals.failure() && existsSync(statePath(state, "onDemandSettings"));
  await signals.withGrace(local.close({ keepOpen, timeoutMs: 2000 }));
}

// Both go to the log. Without a listener, a write that a full disk refuses would end the process.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

await serve(process.argv[2] as string, Number(process.argv[3]) || undefined).then(() => exit(0), exitWith);
