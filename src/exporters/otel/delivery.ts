import { setTimeout as sleep } from "node:timers/promises";
import { backoffMs } from "../../core/backoff.ts";
import type { Loss } from "../batch-queue.ts";
import type { SendResult } from "./send-result.ts";

const BACKOFF = { firstMs: 250, longestMs: 2000 };
const MAX_RETRIES = 4;
const SLOW_FAILURE_MS = 1000;

/**
 * Decides how hard to try. A batch is retried for a few seconds. Once one has been given up, the
 * destination counts as down and each batch gets one try until one arrives. If even those tries are slow
 * to fail, batches are given up untried for as long again, so a dead collector cannot stall a long replay.
 */
export class Delivery {
  readonly #timeoutMs: number;
  readonly #maxRetries: number;
  #outage: { readonly loss: Loss; readonly untriedUntil: number } | undefined;

  /** `retry` is false for a destination that retries by itself. */
  constructor({ timeoutMs, retry }: { timeoutMs: number; retry: boolean }) {
    this.#timeoutMs = timeoutMs;
    this.#maxRetries = retry ? MAX_RETRIES : 0;
  }

  async send(attempt: () => Promise<SendResult>, count: number): Promise<Loss | undefined> {
    const outage = this.#outage;
    if (outage && performance.now() < outage.untriedUntil) return { ...outage.loss, count };
    const deadline = performance.now() + 2 * this.#timeoutMs;
    for (let retries = 0; ; retries++) {
      const began = performance.now();
      const result = await attempt();
      if (result.status !== "retry") {
        this.#outage = undefined;
        return lossOf(result, count);
      }
      const now = performance.now();
      const waitMs = Math.max(backoffMs(retries, BACKOFF), result.afterMs ?? 0);
      const mayRetry = !outage && retries < this.#maxRetries && now + waitMs <= deadline;
      if (!mayRetry) return this.#giveUp(result.reason, count, now - began);
      await sleep(waitMs);
    }
  }

  #giveUp(reason: string, count: number, tookMs: number): Loss {
    const loss: Loss = { code: "export_failed", message: reason, count };
    const slow = tookMs >= Math.min(SLOW_FAILURE_MS, this.#timeoutMs / 2);
    this.#outage = { loss, untriedUntil: slow ? performance.now() + tookMs : 0 };
    return loss;
  }
}

function lossOf(result: Exclude<SendResult, { status: "retry" }>, count: number): Loss | undefined {
  if (result.status === "accepted") return undefined;
  const lost = result.status === "partial" ? Math.min(result.rejected, count) : count;
  return { code: "export_rejected", message: result.reason, count: lost };
}
