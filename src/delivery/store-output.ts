import { messageOf, type Report } from "../core/diagnostics.ts";
import type { ScopeEnd, ScopeEvent } from "../core/events.ts";
import { type SessionRef, type Signal, sessionKey } from "../core/signals.ts";
import type { Entry } from "../pipeline/intake.ts";
import { StoreBatch } from "../store/batch.ts";
import { type LedgerUpdate, type Letter, leaveLetter } from "../store/inbox.ts";
import { type Hold, holdOf, hookHold, type Receipt, receiptOf, sessionOf } from "../store/receipts.ts";
import type { DurableOutput } from "./durable-output.ts";
import { StoreLink, type StorePlace } from "./store-link.ts";

const WRITE_DELAY_MS = 250;
/** What may wait in memory while the disk takes nothing. */
const MAX_UNWRITTEN = 100_000;
/** How long spans wait for the ledger, and how long a shutdown waits for the store. */
const ANSWER_MS = 2000;
const LAST_ANSWER_MS = 500;

/** Keeps the store and its ledger current. It only leaves files in the inbox, which another thread stores. */
export class StoreOutput implements DurableOutput {
  readonly name = "store";
  /** Where the content of this start's scopes is written. */
  atof: string | undefined;
  readonly #place: StorePlace;
  readonly #report: Report;
  readonly #link: StoreLink;
  readonly #batch = new StoreBatch("hooks");
  readonly #ledger = new Map<string, LedgerUpdate>();
  /** By session: the run of which a hook was last heard. */
  readonly #runKeys = new Map<string, string>();
  #dropped: string[] = [];
  #count = 0;
  readonly #unwritten: { letter: Letter; count: number }[] = [];
  #writing: Promise<void> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;
  #holding: NodeJS.Immediate | undefined;

  constructor(place: StorePlace, report: Report) {
    this.#place = place;
    this.#report = report;
    this.#link = new StoreLink(place, report);
  }

  export(event: ScopeEvent): void {
    if (event.kind === "mark") return;
    if (event.kind === "end" && event.start.role === "session")
      this.#runKeys.delete(sessionKey(sessionOf(event.metadata)));
    this.#batch.add(event);
    this.#batch.of(sessionOf(event.metadata)).atof = this.atof;
    this.#changed();
  }

  follows(session: SessionRef, transcript: string): void {
    this.#batch.of(session).transcript = transcript;
    this.#changed();
  }

  hold(session: SessionRef, hold: Hold): void {
    this.#ledgerOf(session).holds.push(hold);
    // Until it is on disk, a kill would leave the run to an import as well.
    this.#holding ??= setImmediate(() => void this.secure());
  }

  /** A run's start is written only once the transcript has caught up, and an import could send it first. */
  heard({ session, observation: { at, signals, runKey } }: Entry): void {
    const says = (wanted: Signal["type"]): boolean => signals.some(({ type }) => type === wanted);
    if (this.#place.destination === undefined || says("session.end")) return;
    const key = sessionKey(session);
    const known = this.#runKeys.get(key);
    if (known !== undefined && known === (runKey ?? known) && !says("run.start")) return;
    this.#runKeys.set(key, runKey ?? "");
    if (!says("session.start")) this.hold(session, hookHold(known === undefined ? "history" : "hook", at));
  }

  /** A function that enters the span in the ledger. It keeps none of the span's content. */
  acceptance(end: ScopeEnd): () => void {
    const [session, receipt] = [sessionOf(end.metadata), receiptOf(end)];
    const settledAt = holdOf(end.start) && end.at;
    return () => {
      const update = this.#ledgerOf(session);
      update.receipts.push(receipt);
      if (settledAt) update.settledAt = Math.max(update.settledAt ?? 0, settledAt);
    };
  }

  retract(spanIds: readonly string[]): void {
    this.#dropped = this.#dropped.concat(spanIds);
    this.#changed();
  }

  receiptsOf(session: SessionRef): Promise<readonly Receipt[]> {
    return this.#link.ask({ session }, ANSWER_MS);
  }

  /** Never rejects, since the store must cost no checkpoint and no export. */
  async secure(): Promise<undefined> {
    this.#writing = this.#writing.then(() => this.#write());
    await this.#writing;
  }

  /** Resolves when the store has the events so far, or cannot for now. */
  async settle({ isLast }: { isLast: boolean }): Promise<void> {
    await this.secure();
    if (isLast) this.#giveUpBeyond(0);
    await this.#link.ask({ isLast }, isLast ? LAST_ANSWER_MS : ANSWER_MS);
  }

  #ledgerOf(session: SessionRef): LedgerUpdate {
    const update = this.#ledger.get(sessionKey(session)) ?? { session, holds: [], receipts: [] };
    this.#ledger.set(sessionKey(session), update);
    this.#changed();
    return update;
  }

  #changed(): void {
    this.#count++;
    this.#writeLater();
  }

  #writeLater(): void {
    this.#timer ??= setTimeout(() => void this.secure(), WRITE_DELAY_MS).unref();
  }

  #seal(): void {
    const { destination } = this.#place;
    const ledger = [...this.#ledger.values()];
    const letter = { updates: this.#batch.take(), destination, ledger, dropped: this.#dropped };
    this.#unwritten.push({ letter, count: this.#count });
    this.#ledger.clear();
    this.#dropped = [];
    this.#count = 0;
  }

  async #write(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = this.#holding = undefined;
    if (this.#count > 0) this.#seal();
    try {
      for (const { letter } of [...this.#unwritten]) {
        await leaveLetter(this.#place.state, letter);
        this.#unwritten.shift();
        this.#link.nudge();
      }
    } catch (error) {
      const message = `The store cannot be written, and will be caught up later: ${messageOf(error)}`;
      this.#report({ code: "store_unavailable", message });
      this.#giveUpBeyond(MAX_UNWRITTEN);
      this.#writeLater();
    }
  }

  #giveUpBeyond(most: number): void {
    let waiting = this.#unwritten.reduce((sum, { count }) => sum + count, 0);
    while (waiting > most) {
      const count = this.#unwritten.shift()?.count ?? 0;
      waiting -= count;
      const message =
        "Updates of the store were dropped for lack of room. `turnscope import` fills it in, and may repeat spans.";
      this.#report({ code: "store_incomplete", message, count });
    }
  }
}
