/** The thread in which a gateway uses the store, since the driver blocks its caller. */
import { existsSync } from "node:fs";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { type Diagnostic, messageOf } from "../core/diagnostics.ts";
import type { Database } from "../store/database.ts";
import { applyInbox } from "../store/inbox.ts";
import { Ledger } from "../store/ledger.ts";
import { openDatabase } from "../store/open.ts";
import type { Receipt } from "../store/receipts.ts";
import { takeOver } from "../store/takeover.ts";
import type { Answer, Question, StorePlace } from "./store-link.ts";

/** A process cannot exit while this thread waits for a lock. */
const PATIENCE_MS = 100;
const RETRY_MS = 1000;
/** An import holds the lock now and then, which is no news. */
const QUIET_WHILE_LOCKED_MS = 3000;

const port = parentPort as MessagePort;
const { state, destination } = workerData as StorePlace;
const report = (diagnostic: Diagnostic): void => port.postMessage({ diagnostic } satisfies Answer);
let database: Database | undefined;
let isTakenOver = false;
let failingSince: number | undefined;
let retry: NodeJS.Timeout | undefined;

function catchUp(): void {
  clearTimeout(retry);
  try {
    // Opening would bring back a directory that has been deleted.
    if (!existsSync(state)) return;
    database ??= openDatabase(state, report, PATIENCE_MS);
    applyInbox(database, state, report);
    if (destination !== undefined && !isTakenOver) takeOver(database, state, destination);
    isTakenOver = true;
    failingSince = undefined;
  } catch (error) {
    retry = setTimeout(catchUp, RETRY_MS);
    const isLocked = String((error as { code?: unknown }).code).startsWith("SQLITE_BUSY");
    failingSince ??= performance.now();
    if (isLocked && performance.now() - failingSince < QUIET_WHILE_LOCKED_MS) return;
    const message = `The store cannot be written, and will be caught up later: ${messageOf(error)}`;
    report({ code: "store_unavailable", message });
  }
}

function receiptsOf({ session }: Question): readonly Receipt[] {
  try {
    return database && destination && session
      ? new Ledger(database, destination).accountOf(session).receipts
      : [];
  } catch {
    // Writing fails too, and says why.
    return [];
  }
}

port.on("message", (question: Question) => {
  // While it fails the timer does the trying, or questions would pile up behind the waits.
  if (failingSince === undefined) catchUp();
  const receipts = receiptsOf(question);
  if (question.isLast) database?.close();
  port.postMessage({ id: question.id, receipts } satisfies Answer);
  if (!question.isLast) return;
  clearTimeout(retry);
  port.close();
});
