/** A year of trees would bury the table, so an import draws only the latest sessions, and folds the long ones. */
const MAX_TREES = 10;
/** Long sessions have many runs, each of which keeps its line, so fewer of them are drawn. */
const MAX_BYTES = 2 ** 21;
const MIN_TREES = 3;
const LINES = 90;

/** How many of the last sessions to draw, and the lines that each may take. */
export function shownTrees(sessions: readonly { readonly bytes: number }[]): {
  count: number;
  lines: number;
} {
  let count = 0;
  let total = 0;
  for (const { bytes } of sessions.slice(-MAX_TREES).reverse()) {
    total += bytes;
    if (count >= MIN_TREES && total > MAX_BYTES) break;
    count++;
  }
  return { count, lines: Math.floor(LINES / Math.max(count, 1)) };
}
