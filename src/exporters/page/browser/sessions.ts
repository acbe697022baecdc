/** The page's data: sessions, whose scopes are parsed when they are first shown. */
import { type ScopeRow, type SessionSummary, splitRows } from "../rows.ts";

export interface Session {
  readonly number: number;
  readonly row: ScopeRow;
  readonly summary: SessionSummary;
  /** The JSON of every scope. */
  readonly lines: readonly string[];
}

export interface Scope {
  readonly row: ScopeRow;
  readonly children: Scope[];
  parent?: Scope;
  depth: number;
  folded: boolean;
}

/** Newest first. */
export function readSessions(): Session[] {
  const byNumber = new Map<number, string[]>();
  for (const block of document.querySelectorAll('script[type="application/x-turnscope-rows"]')) {
    splitRows(block.textContent, (number, json) => {
      if (!byNumber.get(number)?.push(json)) byNumber.set(number, [json]);
    });
    block.remove();
  }
  const sessions: Session[] = [];
  for (const [number, lines] of byNumber) {
    // A session ends after everything in it.
    const row: ScopeRow = JSON.parse(lines.at(-1) ?? "");
    if (row.session) sessions.push({ number, row, summary: row.session, lines });
  }
  return sessions.sort((a, b) => b.row.at - a.row.at);
}

/** A session's scopes from top to bottom: each parent, then its children in order of time. */
export function readScopes({ lines, row: rootRow }: Session): [Scope, ...Scope[]] {
  const scopeOf = (row: ScopeRow): Scope => ({ row, children: [], depth: 0, folded: false });
  const root = scopeOf(rootRow);
  const others = lines.slice(0, -1).map((line) => scopeOf(JSON.parse(line)));
  const byId = new Map<number | undefined, Scope>(others.map((scope) => [scope.row.id, scope]));
  for (const scope of others.sort((a, b) => a.row.at - b.row.at || a.row.id - b.row.id)) {
    scope.parent = byId.get(scope.row.parent) ?? root;
    scope.parent.children.push(scope);
  }
  const ordered: [Scope, ...Scope[]] = [root];
  const pending = root.children.toReversed();
  for (let scope = pending.pop(); scope; scope = pending.pop()) {
    scope.depth = (scope.parent ?? root).depth + 1;
    ordered.push(scope);
    for (const child of scope.children.toReversed()) pending.push(child);
  }
  return ordered;
}
