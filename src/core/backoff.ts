export interface Backoff {
  readonly firstMs: number;
  readonly longestMs: number;
}

/** How long to wait before trying again, after `retries` earlier waits. Each wait is twice the last. */
export function backoffMs(retries: number, { firstMs, longestMs }: Backoff): number {
  return Math.min(firstMs * 2 ** retries, longestMs);
}
