/** The thread that `read-ahead.ts` starts. It waits for a plan, and posts the reader's batches and then `undefined`. */
import { on } from "node:events";
import { workerData } from "node:worker_threads";
import { builtInAgents } from "../../agents/registry.ts";
import { fileInput } from "../../logs/input.ts";
import type { ReplayPlan } from "../../replay/plan.ts";
import { readLogs } from "../../replay/reader.ts";
import { type PastPlan, readPastSessions } from "../../transcripts/past-reader.ts";
import { tuneForTwoThreads } from "./heap-limits.ts";
import type { ThreadData } from "./read-ahead.ts";

/** How far it may run ahead. This is enough to even out bursts on either side. */
const MAX_UNTAKEN = 8;

const { reader, port } = workerData as ThreadData;
const read =
  reader === "logs"
    ? (plan: ReplayPlan) => readLogs(builtInAgents, plan.paths.map(fileInput), plan)
    : (plan: PastPlan) => readPastSessions(plan, builtInAgents);

const messages = on(port, "message");
const [plan] = (await messages.next()).value;
tuneForTwoThreads();
let posted = 0;
for await (const batch of read(plan)) {
  port.postMessage(batch);
  if (++posted > MAX_UNTAKEN) await messages.next();
}
port.postMessage(undefined);
