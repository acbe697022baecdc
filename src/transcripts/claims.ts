import { hash } from "node:crypto";

/** A copy is read soon after its source, so starting afresh when full misses next to none. */
const MAX_CLAIMS = 200_000;

/** 52 bits, which a number holds exactly. */
const hashOf = (id: string): number => Number.parseInt(hash("sha1", id).slice(0, 13), 16);

export type SavedClaims = readonly (readonly [call: number, session: number])[];

/** A session's key, and the hashes of the ids that an earlier import counted in it. */
export type Claimed = readonly [key: string, hashes: Float64Array];

function includes(sorted: Float64Array, value: number): boolean {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as number) < value) low = middle + 1;
    else high = middle;
  }
  return sorted[low] === value;
}

/** Older forks and resumes copy rows with no mark, so only an id that another session has used shows a copy. */
export class Claims {
  readonly #owners: Map<number, number>;
  readonly #bySession = new Map<string, Float64Array[]>();
  /** All of those, sorted. It has no bound, and takes eight bytes for each. */
  readonly #earlier: Float64Array;

  constructor(saved?: SavedClaims, claimed: readonly Claimed[] = []) {
    this.#owners = new Map(saved);
    this.#earlier = new Float64Array(claimed.reduce((sum, [, hashes]) => sum + hashes.length, 0));
    let offset = 0;
    for (const [key, hashes] of claimed) {
      this.#bySession.set(key, [...(this.#bySession.get(key) ?? []), hashes]);
      this.#earlier.set(hashes, offset);
      offset += hashes.length;
    }
    this.#earlier.sort();
  }

  earlierOf(key: string): Set<number> {
    return new Set(this.#bySession.get(key)?.flatMap((hashes) => [...hashes]));
  }

  /** A function that says whether an id is this session's own. It adds those that are to `own`. */
  forSession(key: string, own?: Set<number>): (id: string) => boolean {
    const owner = hashOf(key);
    return (id) => {
      const claim = hashOf(id);
      if (own?.has(claim)) return true;
      if ((this.#owners.get(claim) ?? owner) !== owner || includes(this.#earlier, claim)) return false;
      own?.add(claim);
      if (this.#owners.has(claim)) return true;
      if (this.#owners.size >= MAX_CLAIMS) this.#owners.clear();
      this.#owners.set(claim, owner);
      return true;
    };
  }

  snapshot(): SavedClaims {
    return [...this.#owners];
  }
}
