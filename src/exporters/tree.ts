import type { Micros, ScopeEnd, ScopeStart } from "../core/events.ts";
import { BatchQueue } from "./batch-queue.ts";
import { streamDestination } from "./destinations.ts";
import type { Exporter } from "./exporter.ts";
import { PackedList } from "./packed-list.ts";
import { describeScope, drawTree, type TreeStyle } from "./tree-text.ts";

const WRITE_LENGTH = 2 ** 15;

/** All that is kept of an ended scope until its session ends. */
type Line = [text: string, children: number[]];

interface Tree {
  readonly lines: PackedList<Line>;
  root: number;
  length: number;
}

/** A scope's place among its siblings, and the index of its line once it has ended. */
interface Place {
  readonly at: Micros;
  line?: number;
}

interface OpenScope {
  readonly tree: Tree;
  /** A root has none. */
  readonly place: Place | undefined;
  readonly children: Place[];
}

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
  const destination = streamDestination(stream);
  const open = new Map<string | null, OpenScope>();
  let gap = "";

  async function print(trees: Tree[]): Promise<undefined> {
    let text = "";
    for (const { root, lines } of trees) {
      text += gap;
      gap = "\n";
      for (const line of drawTree(root, (index) => lines.at(index), style)) {
        text += line;
        if (text.length < WRITE_LENGTH) continue;
        await destination.write(Buffer.from(text));
        text = "";
      }
    }
    await destination.write(Buffer.from(text));
  }
  const queue = new BatchQueue<Tree, Tree[]>({
    noun: "trees",
    maxBatchBytes: WRITE_LENGTH,
    pack: (_, trees) => trees,
    send: print,
  });

  function begin({ uuid, parentUuid, at }: ScopeStart): void {
    const parent = open.get(parentUuid);
    const place = parent && { at, line: undefined };
    if (place) parent.children.push(place);
    open.set(uuid, {
      tree: parent?.tree ?? { lines: new PackedList(), root: 0, length: 0 },
      place,
      children: [],
    });
  }

  function finish(end: ScopeEnd): void {
    const scope = open.get(end.start.uuid);
    if (!scope) return;
    const { tree, place, children } = scope;
    open.delete(end.start.uuid);
    const text = describeScope(end.start, end, style);
    const inside = children.sort((a, b) => a.at - b.at).flatMap(({ line }) => line ?? []);
    const line = tree.lines.add([text, inside]);
    tree.length += text.length;
    if (place) place.line = line;
    else {
      tree.root = line;
      queue.add("", tree, tree.length);
    }
  }

  return {
    name: "tree",
    open(report): void {
      queue.report = report;
    },
    export(event): void {
      if (event.kind === "start") begin(event);
      else if (event.kind === "end") finish(event);
    },
    ready: () => queue.ready(),
    flush: () => queue.flush(),
    shutdown: () => queue.close(),
  };
}
