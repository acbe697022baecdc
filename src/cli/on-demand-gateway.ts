/** The gateway that hooks start. It ends when `install` or `uninstall` changes its settings. */
import { builtInAgents } from "../agents/registry.ts";
import { startOnDemand } from "../hosting/on-demand.ts";
import { exit, exitWith } from "./exit.ts";
import { watchSignals } from "./interruption.ts";
import { GATEWAY_HEAP, limitHeap } from "./tuning/heap-limits.ts";

async function serve(state: string): Promise<void> {
  limitHeap(GATEWAY_HEAP);
  const signals = watchSignals();
  const local = await startOnDemand(state, builtInAgents);
  // The starter may have given up waiting.
  process.send?.("listening", () => {});

  await signals.cutShort(local.outdated);
  await signals.withGrace(local.close({ timeoutMs: 2000 }));
}

// Both go to the log. Without a listener, a write that a full disk refuses would end the process.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

await serve(process.argv[2] as string).then(() => exit(0), exitWith);
