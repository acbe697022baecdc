/** A set of ids that keeps only 64 bits of a hash of each, outside the heap. */
export class IdSet {
  /** Pairs of halves. A free slot has a first half of 0. */
  #slots = new Int32Array(1024);
  #size = 0;

  has(id: string): boolean {
    return this.#slots[this.#placeOf(...hashOf(id))] !== 0;
  }

  add(id: string): void {
    this.#put(...hashOf(id));
    if (++this.#size * 3 < this.#slots.length) return;
    const old = this.#slots;
    this.#slots = new Int32Array(old.length * 2);
    for (let at = 0; at < old.length; at += 2)
      if (old[at]) this.#put(old[at] as number, old[at + 1] as number);
  }

  #put(first: number, second: number): void {
    const at = this.#placeOf(first, second);
    this.#slots[at] = first;
    this.#slots[at + 1] = second;
  }

  #placeOf(first: number, second: number): number {
    const slots = this.#slots;
    const mask = slots.length - 2;
    let at = second & mask;
    while (slots[at] !== 0 && (slots[at] !== first || slots[at + 1] !== second)) at = (at + 2) & mask;
    return at;
  }
}

function hashOf(id: string): [number, number] {
  let first = 1;
  let second = 2;
  for (let at = 0; at < id.length; at++) {
    const code = id.charCodeAt(at);
    first = Math.imul(first ^ (first >>> 15) ^ code, 0x2c1b3c6d);
    second = Math.imul(second ^ (second >>> 13) ^ code, 0x5bd1e995);
  }
  return [first || 1, second ^ (second >>> 16)];
}
