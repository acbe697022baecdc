import { setTimeout as sleep } from "node:timers/promises";
import { backoffMs } from "../../core/backoff.ts";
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
  #outage: { readonly result: SendResult; readonly untriedUntil: number } | undefined;

  /** `retry` is false for a destination that retries by itself. */
  constructor({ timeoutMs, retry }: { timeoutMs: number; retry: boolean }) {
    this.#timeoutMs = timeoutMs;
    this.#maxRetries = retry ? MAX_RETRIES : 0;
  }

  async send(attempt: () => Promise<SendResult>): Promise<SendResult> {
    const outage = this.#outage;
    if (outage && performance.now() < outage.untriedUntil) return outage.result;
    const deadline = performance.now() + 2 * this.#timeoutMs;
    for (let retries = 0; ; retries++) {
      const began = performance.now();
      const result = await attempt();
      if (result.status !== "retry") {
        this.#outage = undefined;
        return result;
      }
      const now = performance.now();
      const waitMs = Math.max(backoffMs(retries, BACKOFF), result.afterMs ?? 0);
      const mayRetry = !outage && retries < this.#maxRetries && now + waitMs <= deadline;
      if (!mayRetry) return this.#giveUp(result, now - began);
      await sleep(waitMs);
    }
  }

  #giveUp(result: SendResult, tookMs: number): SendResult {
    const slow = tookMs >= Math.min(SLOW_FAILURE_MS, this.#timeoutMs / 2);
    this.#outage = { result, untriedUntil: slow ? performance.now() + tookMs : 0 };
    return result;
  }
}
