import type { ScopeEnd, ScopeEvent, ScopeStart } from "../core/events.ts";
import { streamDestination } from "./destinations.ts";
import type { Exporter } from "./exporter.ts";
import { nestScopes } from "./scope-tree.ts";
import { textExporter } from "./text-exporter.ts";
import { hintOf, renderTree, type TreeStyle } from "./tree-text.ts";

export interface TreeOptions extends TreeStyle {
  /** Never ended. */
  readonly stream: NodeJS.WritableStream;
}

/**
 * Prints each session as a tree when it ends.
 *
 * @example
 * treeExporter({ stream: process.stdout, colour: process.stdout.isTTY });
 */
export function treeExporter({ stream, ...style }: TreeOptions): Required<Exporter> {
  if (typeof stream?.write !== "function") throw new TypeError("treeExporter needs a writable stream.");
  /** For each open scope: its start, and the events so far of the session that it is in. */
  const open = new Map<string | null, { start: ScopeStart; session: ScopeEvent[] }>();
  let gap = "";

  // Events wait without their content, which is nearly all of their size.
  function begin(event: ScopeStart): void {
    const hint = hintOf(event);
    const start = { ...event, data: hint === undefined ? null : { hint } };
    const session = open.get(start.parentUuid)?.session ?? [];
    session.push(start);
    open.set(start.uuid, { start, session });
  }

  function finish(event: ScopeEnd): string | undefined {
    const scope = open.get(event.start.uuid);
    if (!scope) return undefined;
    const { start, session } = scope;
    open.delete(start.uuid);
    session.push({ ...event, start, data: null, error: undefined, marks: [] });
    const [root] = session[0] === start ? nestScopes(session) : [];
    if (!root) return undefined;
    const text = gap + renderTree(root, style);
    gap = "\n";
    return text;
  }

  return textExporter({
    name: "tree",
    noun: "trees",
    open: () => streamDestination(stream),
    textOf(event): string | undefined {
      if (event.kind === "start") begin(event);
      return event.kind === "end" ? finish(event) : undefined;
    },
  });
}
