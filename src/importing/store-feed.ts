/** Keeps the store current with the sessions that an import reads. */
import type { ScopeEvent } from "../core/events.ts";
import { sessionKey } from "../core/signals.ts";
import { StoreBatch } from "../store/batch.ts";
import type { Ledger } from "../store/ledger.ts";
import { STORE_DESTINATION } from "../store/schema.ts";
import { writeUpdates } from "../store/write.ts";
import type { PastSession } from "../transcripts/source.ts";
import type { Books } from "./books.ts";
import type { Ending } from "./feed.ts";

const BATCH_ROWS = 2000;

export class StoreFeed {
  readonly ledger: Ledger;
  readonly stamps: Map<string, string>;
  readonly #books: Books;
  readonly #keepsPaths: boolean;
  readonly #batch = new StoreBatch("files");
  /** Their last rows are in the batch. */
  readonly #ended: [PastSession, Ending][] = [];
  #current: PastSession | undefined;

  constructor(books: Books, content: boolean | undefined) {
    this.#books = books;
    this.#keepsPaths = content !== false;
    this.ledger = books.ledger(STORE_DESTINATION);
    this.stamps = books.read(() => this.ledger.stamps()) ?? new Map();
  }

  lacks(session: PastSession): boolean {
    return this.stamps.get(sessionKey(session)) !== session.version;
  }

  begin(session: PastSession): void {
    if (this.lacks(session)) this.#current = session;
  }

  add(event: ScopeEvent): void {
    if (!this.#current) return;
    this.#batch.add(event);
    if (this.#keepsPaths && event.kind === "start" && event.role === "session") {
      const { agent, sessionId, paths } = this.#current;
      this.#batch.of({ agent, sessionId }).transcript = paths[0];
    }
    if (this.#batch.size >= BATCH_ROWS) this.commit();
  }

  end(ending?: Ending): void {
    if (this.#current && ending && !ending.isPartial) this.#ended.push([this.#current, ending]);
    this.#current = undefined;
  }

  commit(): void {
    const [updates, ended] = [this.#batch.take(), this.#ended.splice(0)];
    if (updates.length + ended.length === 0) return;
    this.#books.write(() => {
      writeUpdates(this.#books.database, updates);
      for (const [session, { claims }] of ended) {
        if (claims?.length) this.ledger.claim(session, claims);
        this.ledger.stamp(session, session.version);
      }
    });
  }
}
