/** Longer texts take fewer slots, which bounds the memory that is held. */
const SHORT = 1024;
const LONGEST_KEPT = 2 ** 17;

function slotOf(text: string): number {
  const { length } = text;
  const mixed = length + 31 * text.charCodeAt(length - 1) + 97 * text.charCodeAt(length >> 1);
  return (mixed + 7 * text.charCodeAt(length >> 2)) & (length > SHORT ? 31 : 1023);
}

/** Agents repeat ids, arguments and results from one hook to the next, so a search skips where it just found nothing. */
export function skippingRepeats<Found>(
  search: (text: string) => Found | undefined,
): (text: string) => Found | undefined {
  const fruitless: string[] = Array(1024).fill("");
  return (text) => {
    const slot = slotOf(text);
    if (fruitless[slot] === text) return undefined;
    const found = search(text);
    if (found === undefined && text.length <= LONGEST_KEPT) fruitless[slot] = text;
    return found;
  };
}
