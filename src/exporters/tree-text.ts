import type { ScopeEnd, ScopeStart } from "../core/events.ts";
import type { ScopeNode } from "./scope-tree.ts";
import { wrapped } from "./text-width.ts";
import { TreeLayout } from "./tree-layout.ts";
import { TreeNotes } from "./tree-notes.ts";
import { type Branch, Outline } from "./tree-outline.ts";
import type { TreeStyle } from "./tree-style.ts";

export { hintOf } from "./gist.ts";
export type { TreeStyle };

/** Draws a scope and everything in it, and then what holds for all of it. Each line has its newline. */
export function renderTree(root: ScopeNode, style: TreeStyle = {}): string {
  const notes = new TreeNotes();
  return drawScopes(root, style, notes) + renderNotes(notes, style);
}

/** One scope alone, without a last newline. A failure's text may take a second line. */
export function describeScope(start: ScopeStart, end: ScopeEnd | undefined, style: TreeStyle): string {
  return drawScopes({ start, end, children: [], marks: [] }, style, new TreeNotes()).trimEnd();
}

function drawScopes(root: ScopeNode, style: TreeStyle, notes: TreeNotes): string {
  const outline = new Outline(root.start, style, notes);
  const enter = (node: ScopeNode, parent?: Branch) => ({
    node,
    branch: outline.open(node.start, parent),
    rest: node.children.values(),
  });
  const path = [enter(root)];
  for (let last = path.at(-1); last; last = path.at(-1)) {
    const child = last.rest.next().value;
    if (child) path.push(enter(child, last.branch));
    else {
      outline.close(last.branch, last.node.end);
      path.pop();
    }
  }
  return [...outline.draw()].join("");
}

export function renderNotes(notes: TreeNotes, style: TreeStyle): string {
  const layout = new TreeLayout(style);
  const lines = notes.sentences().flatMap((sentence) => wrapped(sentence, style.width));
  return lines.length > 0 ? `\n${lines.map((line) => layout.note(line)).join("")}` : "";
}
