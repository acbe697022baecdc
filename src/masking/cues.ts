/**
 * Finds the few places in a text that are worth a rule's time. Every three characters are looked up in a table, which
 * is several times faster than a pattern that lists the cues, and no slower for each cue that is added.
 */
import { LONG_RUN } from "./key-rules.ts";
import type { Rule, Span } from "./span.ts";

/** Five bits of a character tell letters apart in any case. Other characters pass for letters, so rules check. */
const keyOf = (a = 0, b = 0, c = 0): number => ((a & 31) << 10) | ((b & 31) << 5) | (c & 31);

const BY_FREQUENCY = " etaoinsrlcdupmhfgbvywkxjqz";

function rarityOf(characters: string): number {
  const ranks = [...characters.toLowerCase()].map((character) =>
    (BY_FREQUENCY + character).indexOf(character),
  );
  return ranks.reduce((sum, rank) => sum + rank);
}

/** The keys under which a cue is found, by its three rarest characters, and how far into it those lie. */
function keysOf(cue: string): { key: number; offset: number }[] {
  const codes = [...Buffer.from(cue)];
  if (codes.length === 2)
    return Array.from({ length: 32 }, (_, any) => ({ key: keyOf(...codes, any), offset: 0 }));
  const rarities = codes.slice(2).map((_, at) => rarityOf(cue.slice(at, at + 3)));
  const offset = rarities.indexOf(Math.max(...rarities));
  return [{ key: keyOf(...codes.slice(offset)), offset }];
}

/** Where the next three bytes start whose key is set. It sees every byte, so it takes four at a step and calls nothing. */
function nextKey(bytes: DataView, isKey: Uint8Array, from: number, length: number): number {
  for (let at = from, keys = 0; at < length; at += 4) {
    const four = bytes.getInt32(at);
    keys =
      (keys << 20) | ((four >> 9) & 0xf8000) | ((four >> 6) & 0x7c00) | ((four >> 3) & 0x3e0) | (four & 31);
    if (isKey[(keys >> 15) & 0x7fff] !== 0 && at > from) return at - 2;
    if (isKey[(keys >> 10) & 0x7fff] !== 0 && at > from) return at - 1;
    if (isKey[(keys >> 5) & 0x7fff] !== 0) return at;
    if (isKey[keys & 0x7fff] !== 0) return at + 1;
  }
  return length;
}

const IS_DIGIT = new Uint8Array(256).map((_, code) => Number(/[A-Za-z\d+/]/.test(String.fromCharCode(code))));

/** Where each long run of base64 reaches that length. Reading backwards leaves most bytes unread. */
function longRuns(bytes: Uint8Array, from: number, length: number): number[] {
  const runs: number[] = [];
  for (let before = from - 1; before + LONG_RUN < length; ) {
    let at = before + LONG_RUN;
    while (at > before && IS_DIGIT[bytes[at] as number] === 1) at--;
    if (at === before) {
      runs.push(before + LONG_RUN);
      for (at += LONG_RUN; at < length && IS_DIGIT[bytes[at] as number] === 1; ) at++;
    }
    before = at;
  }
  return runs;
}

/** Bytes are read faster than a string's characters. */
function roomFor(length: number): { bytes: Buffer; view: DataView } {
  const bytes = Buffer.alloc(length + 4);
  return { bytes, view: new DataView(bytes.buffer) };
}
const USUAL_ROOM = 2 ** 17;
const SCRATCH = roomFor(USUAL_ROOM);

/** The end of one secret can hold the cue of the next, as in `KEY=-----BEGIN…`, so this much is read again. */
const OVERLAP = 128;

/** Returns a search by all `rules`. `inRun` is tried on each long run of base64, and may itself search. */
export function searchBy(
  rules: readonly Rule[],
  inRun: Rule["find"],
): (text: string, from: number) => Span[] {
  const isKey = new Uint8Array(2 ** 15);
  const byKey = new Map<number, { offset: number; find: Rule["find"] }[]>();
  for (const { cues, find } of rules) {
    for (const { key, offset } of cues.flatMap(keysOf)) {
      const others = byKey.get(key)?.filter((other) => other.find !== find || other.offset !== offset) ?? [];
      byKey.set(key, [...others, { offset, find }]);
      isKey[key] = 1;
    }
  }
  return (text, from) => {
    const { bytes, view } = text.length > USUAL_ROOM ? roomFor(text.length) : SCRATCH;
    const length = bytes.write(text, "latin1");
    // The last step reads past the end, where an earlier text must not show.
    view.setInt32(length, 0);
    const spans: Span[] = [];
    for (let at = nextKey(view, isKey, from, length); at < length; ) {
      let next = at + 1;
      for (const { offset, find } of byKey.get(keyOf(bytes[at], bytes[at + 1], bytes[at + 2])) ?? []) {
        const found = at < offset ? undefined : find(text, at - offset);
        if (!found) continue;
        for (const span of Array.isArray(found) ? found : [found]) {
          spans.push(span);
          if (span.start < next + OVERLAP) next = Math.max(next, span.end - OVERLAP);
        }
      }
      at = nextKey(view, isKey, next, length);
    }
    const runs = longRuns(bytes, from, length);
    return runs.length === 0 ? spans : spans.concat(runs.flatMap((at) => inRun(text, at) ?? []));
  };
}
