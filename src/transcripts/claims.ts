import { hash } from "node:crypto";

/** A copy is read soon after its source, so starting afresh when full misses next to none. */
const MAX_CLAIMS = 200_000;

/** 52 bits, which a number holds exactly. */
const hashOf = (id: string): number => Number.parseInt(hash("sha1", id).slice(0, 13), 16);

export type SavedClaims = readonly (readonly [call: number, session: number])[];

/** Older forks and resumes copy rows with no mark, so only an id that another session has used shows a copy. */
export class Claims {
  readonly #owners: Map<number, number>;

  constructor(saved?: SavedClaims) {
    this.#owners = new Map(saved);
  }

  /** A function that says whether an id is this session's own. */
  forSession(key: string): (id: string) => boolean {
    const owner = hashOf(key);
    return (id) => {
      const claim = hashOf(id);
      const first = this.#owners.get(claim);
      if (first !== undefined) return first === owner;
      if (this.#owners.size >= MAX_CLAIMS) this.#owners.clear();
      this.#owners.set(claim, owner);
      return true;
    };
  }

  snapshot(): SavedClaims {
    return [...this.#owners];
  }
}
