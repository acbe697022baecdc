import type { Mark, ScopeEnd, ScopeEvent, ScopeStart } from "../core/events.ts";

/** A scope with everything inside it. */
export interface ScopeNode {
  readonly start: ScopeStart;
  /** Absent while the scope is open. */
  end?: ScopeEnd;
  /** In order of their starts. */
  readonly children: ScopeNode[];
  /** In order of time. */
  readonly marks: Mark[];
}

/** Nests events under their parents, and returns the roots in the order in which they came. */
export function nestScopes(events: Iterable<ScopeEvent>): ScopeNode[] {
  const roots: ScopeNode[] = [];
  const nodes = new Map<string | null, ScopeNode>();
  for (const event of events) {
    if (event.kind === "start") {
      const node: ScopeNode = { start: event, children: [], marks: [] };
      (nodes.get(event.parentUuid)?.children ?? roots).push(node);
      nodes.set(event.uuid, node);
    } else if (event.kind === "mark") {
      nodes.get(event.parentUuid)?.marks.push(event);
    } else {
      const node = nodes.get(event.start.uuid);
      if (node) node.end = event;
    }
  }
  for (const { children, marks } of nodes.values()) {
    children.sort((a, b) => a.start.at - b.start.at);
    marks.sort((a, b) => a.at - b.at);
  }
  return roots;
}

/** Why anything about a scope is ours rather than the agent's: its start's reasons, then its end's. */
export function inferredOf(start: ScopeStart, end: ScopeEnd | undefined): string | undefined {
  const first = start.metadata.inferred;
  const last = end?.metadata.inferred;
  if (first === undefined || last === undefined) return first ?? last;
  return [...new Set(`${first},${last}`.split(","))].join(",");
}
