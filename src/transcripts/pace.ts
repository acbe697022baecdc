/** A read was put off, because its slice of work is used up. Doing the same step again goes on from there. */
class ReadPutOff extends Error {}

/** Passing on this much takes a few milliseconds. */
const SLICE_BYTES = 64 * 1024;
/** What beginning a file costs, however small it is. */
const LEAST_COST = 4096;

/** Cuts reading into slices, between which hooks are answered. It counts bytes, so it needs no clock. */
export class Pace {
  #left = Number.POSITIVE_INFINITY;

  /** Tells whether `read` came to its end within one slice. With `mayRead` false, whether it had nothing to read. */
  slice(read: () => void, mayRead = true): boolean {
    this.#left = mayRead ? SLICE_BYTES : 0;
    try {
      read();
      return true;
    } catch (error) {
      if (error instanceof ReadPutOff) return false;
      throw error;
    } finally {
      this.#left = Number.POSITIVE_INFINITY;
    }
  }

  readonly beforeRead = (): number => {
    if (this.#left <= 0) throw new ReadPutOff();
    return this.#left;
  };

  readonly onRead = (bytes: number): void => {
    // Files with nothing new are free, or enough of them would use up every slice.
    if (bytes > 0) this.#left -= Math.max(bytes, LEAST_COST);
  };
}
