/** Our folder in an agent's home. Only a regular file with an intact seal is ever replaced or removed. */

import { lstatSync, readdirSync, readFileSync, rmdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Change, Files } from "../../core/agent/wiring.ts";
import { PRIVATE } from "../../state/private-file.ts";
import { Refusal } from "./changes.ts";
import { isIntact } from "./seal.ts";

export interface Contents {
  /** By their path in the folder. */
  readonly ours: Map<string, { readonly text: string; readonly isPrivate: boolean }>;
  /** Whatever else is there: edited files, the user's own, and links, which are not followed. */
  readonly others: string[];
}

/** None of ours comes near it. */
const MAX_BYTES = 16 * 2 ** 20;

export function contentsOf(folder: string): Contents {
  const contents: Contents = { ours: new Map(), others: [] };
  function visit(name: string): void {
    const path = join(folder, name);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats) return;
    if (stats.isDirectory()) {
      for (const child of readdirSync(path).sort()) visit(join(name, child));
      return;
    }
    const text = stats.isFile() && stats.size < MAX_BYTES ? readFileSync(path, "utf8") : "";
    if (name !== "." && isIntact(text))
      contents.ours.set(name, { text, isPrivate: (stats.mode & 0o077) === 0 });
    else contents.others.push(name);
  }
  visit(".");
  return contents;
}

/** The entries that stand where one of `files` belongs, or every entry of a folder that was never ours. */
export function obstacles({ ours, others }: Contents, files: Files): string[] {
  const blocks = (other: string): boolean =>
    Object.keys(files).some((name) => `${name}/`.startsWith(`${other}/`));
  return ours.size === 0 ? others : others.filter(blocks);
}

/** Makes our files in the folder exactly `files`, which may be none. */
export function folderChanges(folder: string, contents: Contents, files: Files): Change[] {
  const [obstacle] = Object.keys(files).length > 0 ? obstacles(contents, files) : [];
  if (obstacle !== undefined) {
    throw new Refusal(`${join(folder, obstacle)} was edited, or is not Turnscope's; move it away first`);
  }
  return [...new Set([...Object.keys(files), ...contents.ours.keys()])].flatMap((name) => {
    const found = contents.ours.get(name);
    const after = files[name];
    if (found && found.text === after && found.isPrivate) return [];
    return { path: join(folder, name), before: found?.text, after, mode: PRIVATE };
  });
}

/** Removes `path` and then its parents, `count` folders at most, for as long as they are empty. */
export function removeEmpty(path: string, count = 1): void {
  try {
    for (let folder = path, left = count; left > 0; folder = dirname(folder), left--) rmdirSync(folder);
  } catch {
    // It holds something, is a link, or is gone.
  }
}
