/** Installing is planned as a list of changes first, so that a refusal or a dry run touches nothing. */

import { chmodSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { Change } from "../../core/agent/wiring.ts";

/** Something that the user must settle before we may write. */
export class Refusal extends Error {}

export function readText(path: string): string | undefined {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(readFileSync(path));
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") return undefined;
    throw new Refusal(`cannot read ${path}: ${message}`);
  }
}

/** Each write is atomic. If one fails, those before it are taken back. */
export function applyChanges(changes: readonly Change[]): void {
  const done: Change[] = [];
  try {
    for (const change of changes) {
      if (readText(change.path) !== change.before)
        throw new Error(`${change.path} changed meanwhile; try again`);
      put(change);
      done.unshift(change);
    }
  } catch (error) {
    for (const change of done) put({ ...change, before: change.after, after: change.before });
    throw error;
  }
}

function put({ path, before, after, mode = before === undefined ? 0o600 : undefined }: Change): void {
  if (after === undefined) return rmSync(path);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileAtomic.sync(path, after, { mode });
  if (mode !== undefined) chmodSync(path, mode);
}
