/** Picks the few rules that a call might match in one pass over its text, so that more rules cost no more time. */
import type { Pattern } from "./patterns.ts";

export interface Condition {
  readonly path: string;
  readonly pattern: Pattern;
}

const KEY_LENGTH = 3;
const KEYS = 2 ** (5 * KEY_LENGTH);

/** The low five bits of each of the last characters, which are the same in both cases of a letter. */
const shifted = (key: number, code: number): number => ((key << 5) | (code & 31)) & (KEYS - 1);

/** Files each rule under the end of a text that it requires. */
export class Sieve<Rule extends { readonly match: readonly Condition[] }> {
  readonly #rules: readonly Rule[];
  /** Rules are known by their places. These require no text of a key's length. */
  readonly #unfiled: number[] = [];
  readonly #filed = new Map<number, number[]>();
  readonly #paths = new Set<string>();

  constructor(rules: readonly Rule[]) {
    this.#rules = rules;
    for (const [place, { match }] of rules.entries()) {
      const condition = match.find(({ pattern }) => (pattern.literals[0]?.length ?? 0) >= KEY_LENGTH);
      if (!condition) {
        this.#unfiled.push(place);
        continue;
      }
      const key = Buffer.from(condition.pattern.literals[0] as string).reduce(shifted, 0);
      const places = this.#filed.get(key) ?? [];
      places.push(place);
      this.#filed.set(key, places);
      this.#paths.add(condition.path);
    }
  }

  /** In their order, all the rules that match, and a few that do not. */
  candidates(textsOf: (path: string) => readonly string[]): Rule[] {
    const found = new Set<number>();
    for (const path of this.#paths) {
      for (const text of textsOf(path)) {
        for (let at = 0, key = 0; at < text.length; at++) {
          key = shifted(key, text.charCodeAt(at));
          if (this.#filed.has(key)) found.add(key);
        }
      }
    }
    let places = this.#unfiled;
    for (const key of found) places = places.concat(this.#filed.get(key) ?? []);
    if (found.size > 0) places.sort((a, b) => a - b);
    return places.map((place) => this.#rules[place] as Rule);
  }
}
