import { isFailure } from "../rows.ts";
import type { Filter } from "./filter.ts";
import type { Scope } from "./sessions.ts";

/** Which of a session's scopes are on show, given the folds and the filter. */
export class Outline {
  /** From top to bottom. */
  visible: Scope[] = [];
  /** Absent without a filter. */
  matches: Set<Scope> | undefined;
  readonly #all: readonly Scope[];
  /** The scopes that hold a match. */
  #holders = new Set<Scope>();

  constructor(scopes: readonly Scope[]) {
    this.#all = scopes;
    this.#refresh();
  }

  /** Unfolds whatever hides a match. */
  filter(filter: Filter): void {
    this.matches = filter.isActive ? new Set(this.#all.filter(({ row }) => filter.matches(row))) : undefined;
    this.#holders = new Set();
    for (const match of this.matches ?? []) {
      for (let above = match.parent; above && !this.#holders.has(above); above = above.parent) {
        above.folded = false;
        this.#holders.add(above);
      }
    }
    this.#refresh();
  }

  canFold(scope: Scope): boolean {
    return this.matches ? this.#holders.has(scope) : scope.children.length > 0;
  }

  fold(scope: Scope, folded: boolean): void {
    scope.folded = folded && this.canFold(scope);
    this.#refresh();
  }

  /** The session itself stays open, which leaves a list of its runs. */
  foldAll(folded: boolean): void {
    for (const scope of this.#all) scope.folded = folded && scope.depth > 0;
    this.#refresh();
  }

  reveal(scope: Scope): void {
    for (let above = scope.parent; above; above = above.parent) above.folded = false;
    this.#refresh();
  }

  /** The next match or, without a filter, the next failure. It wraps around. */
  next(from: Scope, step: 1 | -1): Scope | undefined {
    const index = this.#all.indexOf(from);
    const others = [...this.#all.slice(index + 1), ...this.#all.slice(0, index)];
    if (step < 0) others.reverse();
    return others.find((scope) => this.matches?.has(scope) ?? isFailure(scope.row.metadata.outcome));
  }

  #refresh(): void {
    let foldDepth = Number.POSITIVE_INFINITY;
    this.visible = this.#all.filter((scope) => {
      if (scope.depth > foldDepth) return false;
      foldDepth = scope.folded ? scope.depth : Number.POSITIVE_INFINITY;
      return !this.matches || this.matches.has(scope) || this.#holders.has(scope);
    });
  }
}
