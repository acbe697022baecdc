/** Sets by key. A set that empties is removed, so memory follows the members. */
export class Groups<Key, Member> {
  readonly #sets = new Map<Key, Set<Member>>();

  of(key: Key): Member[] {
    return [...(this.#sets.get(key) ?? [])];
  }

  add(key: Key, member: Member): void {
    this.#sets.set(key, (this.#sets.get(key) ?? new Set<Member>()).add(member));
  }

  delete(key: Key, member: Member): void {
    const set = this.#sets.get(key);
    if (set?.delete(member) && set.size === 0) this.#sets.delete(key);
  }
}
