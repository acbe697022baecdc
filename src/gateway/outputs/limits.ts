/** What may wait in memory for the disk. A shutdown or a recovery makes all its events in one step. */
export const MAX_UNWRITTEN_BYTES = 2 ** 30;
