import { Groups } from "./groups.ts";
import type { Run } from "./scope.ts";

const KEYLESS = null;

/** What finds a run: its keys, and its `run_seq`. */
type Name = string | number | typeof KEYLESS;

const namesOf = ({ facts, counters }: Run): Name[] =>
  [facts.key ?? KEYLESS, facts.rowKey, counters?.run_seq].filter((name) => name !== undefined);

/**
 * A session's unwritten runs, the main thread's current one last. Subagents that never stop can hold
 * thousands open, so a hook must find its run without passing the others.
 */
export class RunTable {
  /** It keeps written runs until they are half of it, but never as its last. */
  #order: Run[] = [];
  readonly #ranks = new Map<Run, number>();
  readonly #named = new Groups<Name, Run>();
  /** It may also have some that have settled since. */
  readonly #unsettled = new Set<Run>();
  #added = 0;

  constructor(runs: Iterable<Run> = []) {
    for (const run of runs) this.add(run, "last");
  }

  get size(): number {
    return this.#ranks.size;
  }

  get current(): Run | undefined {
    return this.#order.at(-1);
  }

  all(): Run[] {
    return this.#order.filter((run) => this.#ranks.has(run));
  }

  findLast(fits: (run: Run) => boolean): Run | undefined {
    return this.#order.findLast((run) => fits(run) && this.#ranks.has(run));
  }

  named(name: Name): Run[] {
    return this.#inOrder(this.#named.of(name));
  }

  /** Those to which the hooks give no name. */
  keyless(): Run[] {
    return this.named(KEYLESS);
  }

  /** Those that have no end. */
  unsettled(): Run[] {
    for (const run of this.#unsettled) if (run.end) this.#unsettled.delete(run);
    return this.#inOrder([...this.#unsettled]);
  }

  add(run: Run, place: "first" | "last"): void {
    this.#ranks.set(run, ++this.#added * (place === "last" ? 1 : -1));
    if (place === "last") this.#order.push(run);
    else this.#order.unshift(run);
    this.#unsettled.add(run);
    for (const name of namesOf(run)) this.#named.add(name, run);
  }

  setKey(run: Run, which: "key" | "rowKey", key: string | undefined): void {
    for (const name of namesOf(run)) this.#named.delete(name, run);
    run.facts[which] = key;
    for (const name of namesOf(run)) this.#named.add(name, run);
  }

  noteReopened(run: Run): void {
    if (this.#ranks.has(run)) this.#unsettled.add(run);
  }

  delete(run: Run): void {
    this.#ranks.delete(run);
    this.#unsettled.delete(run);
    for (const name of namesOf(run)) this.#named.delete(name, run);
    while (this.current && !this.#ranks.has(this.current)) this.#order.pop();
    if (this.#order.length > 2 * this.size) this.#order = this.all();
  }

  #inOrder(runs: Run[]): Run[] {
    return runs.sort((a, b) => (this.#ranks.get(a) ?? 0) - (this.#ranks.get(b) ?? 0));
  }
}
