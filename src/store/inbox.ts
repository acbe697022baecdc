/** Gateways leave their updates as files, so that neither a locked store nor a kill loses one. It loads no driver. */
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Report } from "../core/diagnostics.ts";
import type { Micros } from "../core/events.ts";
import { parseJson } from "../core/json.ts";
import type { SessionRef } from "../core/signals.ts";
import { statePath } from "../state/layout.ts";
import { hasCode, readIfPresent, replaceFile, replaceFileSync } from "../state/private-file.ts";
import { checkFormat } from "../state/stored-json.ts";
import type { SessionUpdate } from "./batch.ts";
import type { Database } from "./database.ts";
import { Ledger } from "./ledger.ts";
import type { Hold, Receipt } from "./receipts.ts";
import { writeUpdates } from "./write.ts";

const FORMAT = 1;
const FILE_NAME = /^\d{16}-(\d+)-[\w-]+\.json$/;
const MAX_INBOX_BYTES = 64 * 2 ** 20;

export interface LedgerUpdate {
  readonly session: SessionRef;
  readonly holds: Hold[];
  readonly receipts: Receipt[];
  /** The end of its latest run, or its own. */
  settledAt?: Micros;
}

export interface Letter {
  readonly updates: readonly SessionUpdate[];
  /** The collector that the rest is about. */
  readonly destination: string | undefined;
  readonly ledger: readonly LedgerUpdate[];
  /** The ids of spans that were queued, and will not arrive. */
  readonly dropped: readonly string[];
}

const lettersIn = (folder: string): string[] =>
  existsSync(folder) ? readdirSync(folder).filter((name) => FILE_NAME.test(name)) : [];

/** Rejects if the disk or the inbox is full. */
export async function leaveLetter(state: string, letter: Letter): Promise<void> {
  await replaceFile(...fileOf(state, letter));
}

export function leaveLetterSync(state: string, letter: Letter): void {
  replaceFileSync(...fileOf(state, letter));
}

function fileOf(state: string, letter: Letter): [path: string, text: string] {
  const folder = statePath(state, "storeInbox");
  const waiting = lettersIn(folder).reduce((sum, name) => sum + Number(FILE_NAME.exec(name)?.[1]), 0);
  if (waiting > MAX_INBOX_BYTES) throw new Error(`${folder} has reached ${MAX_INBOX_BYTES} bytes`);
  try {
    mkdirSync(folder, { mode: 0o700 });
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  }
  const text = JSON.stringify({ format: FORMAT, ...letter });
  const micros = Math.round((performance.timeOrigin + performance.now()) * 1000);
  return [join(folder, `${micros}-${Buffer.byteLength(text)}-${randomUUID()}.json`), text];
}

/** Stores what gateways have left, oldest first. Any number of processes may do so at once. */
export function applyInbox(database: Database, state: string, report: Report): void {
  const folder = statePath(state, "storeInbox");
  for (const name of lettersIn(folder).sort()) {
    const path = join(folder, name);
    database.transaction(() => {
      // Another process may have been quicker.
      const text = readIfPresent(path);
      if (text === undefined) return;
      const letter = parseJson(text) as (Letter & { format: number }) | undefined;
      if (!letter?.format) return report({ code: "store_incomplete", message: `${path} was damaged.` });
      checkFormat(path, letter.format, FORMAT);
      apply(database, letter);
    });
    rmSync(path, { force: true });
  }
}

function apply(database: Database, { updates, destination, ledger, dropped }: Letter): void {
  writeUpdates(database, updates);
  if (destination === undefined) return;
  const book = new Ledger(database, destination);
  for (const { session, holds, receipts, settledAt } of ledger) {
    for (const hold of holds) book.hold(session, hold);
    book.accept(session, receipts);
    if (settledAt !== undefined) book.releaseHooks(session, settledAt);
  }
  if (dropped.length > 0) book.retract(dropped);
}
