/** The store as an import uses it. Whatever is wrong with it is reported, and costs no export. */
import { messageOf, type Report } from "../core/diagnostics.ts";
import type { Database } from "../store/database.ts";
import { applyInbox, type LedgerUpdate, leaveLetterSync } from "../store/inbox.ts";
import { Ledger } from "../store/ledger.ts";
import { openDatabase } from "../store/open.ts";
import { takeOver } from "../store/takeover.ts";

export class Books {
  readonly database: Database;
  readonly #report: Report;
  readonly #state: string | undefined;
  #hasFailed = false;
  /** Each further write could wait as long for the lock. */
  #isWritable = true;

  /** Without a state directory, nothing is kept. */
  constructor(state: string | undefined, report: Report) {
    this.#report = report;
    this.database = this.read(() => openDatabase(state, report)) ?? openDatabase(undefined);
    this.#state = state;
    if (state !== undefined) this.read(() => applyInbox(this.database, state, report));
  }

  /** Learns what the gateways of release 0.1.0 sent to this collector. */
  takeOverGateways(destination: string): void {
    const state = this.#state;
    if (state !== undefined) this.read(() => takeOver(this.database, state, destination));
  }

  ledger(destination: string): Ledger {
    return new Ledger(this.database, destination);
  }

  read<Result>(work: () => Result): Result | undefined {
    try {
      return work();
    } catch (error) {
      const message = `The store cannot be used (${messageOf(error)}). Every output is still written, but calls may be sent again, now or by the next import, and the store's figures wait for a later import.`;
      if (!this.#hasFailed) this.#report({ code: "store_unavailable", message });
      this.#hasFailed = true;
      return undefined;
    }
  }

  /** All of `work` is kept, or none. It may run twice. Tells whether it was kept. */
  write(work: () => void): boolean {
    if (!this.#isWritable) return false;
    this.#isWritable = false;
    this.read(() => {
      this.database.transaction(work);
      this.#isWritable = true;
    });
    return this.#isWritable;
  }

  /** For what the store would not take. The next command that opens the store enters it. */
  leave(destination: string, ledger: readonly LedgerUpdate[]): void {
    const state = this.#state;
    if (state === undefined || ledger.length === 0) return;
    this.read(() => leaveLetterSync(state, { updates: [], destination, ledger, dropped: [] }));
  }
}
