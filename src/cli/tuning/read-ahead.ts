/** Reading, classifying and masking are about half of a batch command's work, so a large input gets a thread for them. */
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import type { MessagePort } from "node:worker_threads";
import { packageFile } from "../../core/package-files.ts";

export interface ThreadData {
  readonly reader: "logs" | "transcripts";
  readonly port: MessagePort;
}

/** Takes a plan and yields batches. Both are plain data, so they are the same on any thread. */
export type Reader<Plan, Batch> = (plan: Plan) => AsyncIterable<Batch> | Iterable<Batch>;

/** Below this, starting the thread and warming up its code cost more than it saves. */
const WORTHWHILE_BYTES = 16 * 2 ** 20;
const PROCESS_LIMITS = "/proc/self/limits";
/** The default would take several times the memory, and be no faster. */
const LIMITS = { maxYoungGenerationSizeMb: 24 };

/** Under `ulimit -v`, V8 aborts the whole process if it cannot reserve room for a thread. Only Linux enforces that. */
function hasRoomForThread(): boolean {
  const limits = existsSync(PROCESS_LIMITS) ? readFileSync(PROCESS_LIMITS, "utf8") : "";
  return availableParallelism() > 1 && !/^Max address space +\d/m.test(limits);
}

/** Starts `reader-thread.ts`, for one reading, unless the input is small or the machine has no room for it. */
export function threadedReader<Plan, Batch>(
  reader: ThreadData["reader"],
  bytes: number,
): Reader<Plan, Batch> | undefined {
  if (!(bytes >= WORTHWHILE_BYTES && hasRoomForThread())) return undefined;
  const { MessageChannel, Worker } = process.getBuiltinModule("node:worker_threads");
  const { port1: port, port2 } = new MessageChannel();
  const thread = new Worker(packageFile("dist/cli/tuning/reader-thread.js"), {
    workerData: { reader, port: port2 } satisfies ThreadData,
    transferList: [port2],
    resourceLimits: LIMITS,
  });
  const failure = new AbortController();
  thread.on("error", (error) => failure.abort(error));
  port.on("messageerror", (error) => failure.abort(error));

  return async function* (plan): AsyncGenerator<Batch> {
    port.postMessage(plan);
    try {
      for (;;) {
        // One at a time, since batches that wait as objects keep the garbage collector busy.
        const [batch] = await once(port, "message", { signal: failure.signal });
        if (batch === undefined) return;
        port.postMessage("taken");
        yield batch;
        // A port delivers up to a thousand messages in a row, while signals, timers and exporters wait.
        await new Promise(setImmediate);
      }
    } catch (error) {
      throw failure.signal.reason ?? error;
    } finally {
      void thread.terminate();
    }
  };
}
