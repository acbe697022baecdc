/** The gateway that hooks start. It ends when `install` or `uninstall` changes its settings. */
import { readdirSync, rmSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startGateway } from "../hosting/local-gateway.ts";
import { PRIVATE, readIfPresent } from "../state/private-file.ts";
import { socketPath } from "../state/socket.ts";
import { onDemandPaths, readOnDemand } from "../wiring/on-demand.ts";
import { exit, exitWith } from "./exit.ts";
import type { OutputFlags } from "./flags/output.ts";
import { policyOf } from "./flags/policy.ts";
import { GATEWAY_HEAP, limitHeap } from "./heap-limits.ts";
import { watchSignals } from "./interruption.ts";

async function serve(state: string): Promise<void> {
  limitHeap(GATEWAY_HEAP);
  const signals = watchSignals();
  const paths = onDemandPaths(state);
  const text = readIfPresent(paths.settings);
  const changed = new Promise<void>((resolve) => {
    watch(state, () => readIfPresent(paths.settings) === text || resolve());
  });
  const settings = readOnDemand(state);
  if (!settings) throw new Error(`${paths.settings} is missing or damaged`);
  const mask = (settings.flags.mask as string[] | undefined)?.map((source) => new RegExp(source));
  const port = settings.extraPort ?? settings.port;
  const local = await startGateway(
    { ...settings.flags, mask, state } as OutputFlags,
    { socket: socketPath(state), port, dispensable: "port" },
    {
      state,
      sharedCounters: join(state, "sessions"),
      policy: await policyOf(settings.policy),
      prices: settings.prices,
    },
  );
  for (const path of readdirSync(state).map((name) => join(state, name))) {
    if (path.startsWith(paths.pid)) rmSync(path);
  }
  writeFileSync(paths.pid + process.pid, "", { mode: PRIVATE });
  rmSync(paths.starting, { force: true });
  // The starter may have given up waiting.
  process.send?.("listening", () => {});

  await signals.cutShort(changed);
  await signals.withGrace(local.close({ timeoutMs: 2000 }));
}

// Both go to the log. Without a listener, a write that a full disk refuses would end the process.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

await serve(process.argv[2] as string).then(() => exit(0), exitWith);
