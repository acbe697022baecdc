/** As large as it gets on Node 20. */
const ENOUGH_BYTES = 32 * 2 ** 20;
const CHECK_MS = 250;

/** V8 would let the heap grow to four times what is in use. This allows `slackPercent` on top of it. */
export function limitHeap(slackPercent: number): void {
  // Short commands are over by then, and a changed flag would make their compiled code stale.
  setTimeout(() => {
    process.getBuiltinModule("node:v8").setFlagsFromString(`--heap-growing-percent=${slackPercent}`);
  }, CHECK_MS).unref();
  capYoungGeneration();
}

/**
 * In long work, Node 24 lets V8's young generation grow to 128 MB, which makes nothing faster here. Its limit is
 * fixed when the process starts, but its growth can be stopped.
 */
function capYoungGeneration(): void {
  if (!process.versions.v8.startsWith("13.")) return;
  let wasFull = false;
  setInterval(() => {
    const v8 = process.getBuiltinModule("node:v8");
    const young = v8.getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space");
    // It shrinks in a quiet spell, and must then be free to grow back.
    const isFull = (young?.space_size ?? 0) >= ENOUGH_BYTES;
    if (isFull !== wasFull) v8.setFlagsFromString(`--semi-space-growth-factor=${isFull ? 1 : 2}`);
    wasFull = isFull;
  }, CHECK_MS).unref();
}
