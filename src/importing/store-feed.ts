/** Keeps the store current with the sessions that an import reads. */
import { hash } from "node:crypto";
import type { ScopeEvent } from "../core/events.ts";
import { sessionKey } from "../core/signals.ts";
import { ContentScreen } from "../pipeline/content-screen.ts";
import type { PipelineOptions } from "../pipeline/options.ts";
import { StoreBatch } from "../store/batch.ts";
import type { Ledger } from "../store/ledger.ts";
import { pagesOf, repackIfDoubled } from "../store/repack.ts";
import { STORE_DESTINATION } from "../store/schema.ts";
import { screenStore } from "../store/screening.ts";
import { writeUpdates } from "../store/write.ts";
import type { PastPlan } from "../transcripts/past-reader.ts";
import type { PastSession } from "../transcripts/source.ts";
import type { Books } from "./books.ts";
import type { Ending } from "./feed.ts";

/** Each commit writes every page that it has touched, and small sessions touch pages all over the store. */
const BATCH_ROWS = 8000;

export class StoreFeed {
  readonly ledger: Ledger;
  readonly stamps: Map<string, string>;
  readonly #books: Books;
  readonly #keepsPaths: boolean;
  readonly #pagesBefore: number | undefined;
  readonly #batch = new StoreBatch("files");
  /** Their last rows are in the batch. */
  readonly #ended: [PastSession, Ending][] = [];
  #current: PastSession | undefined;

  constructor(books: Books, content: boolean | undefined) {
    this.#books = books;
    this.#keepsPaths = content !== false;
    this.ledger = books.ledger(STORE_DESTINATION);
    this.stamps = books.read(() => this.ledger.stamps()) ?? new Map();
    this.#pagesBefore = books.read(() => pagesOf(books.database));
  }

  /** Takes out of the store what these settings would not have let in. It need be done only when they change. */
  screen({ content, mask }: Pick<PipelineOptions, "content" | "mask">): void {
    const books = this.#books;
    const settings = hash("sha256", JSON.stringify([content !== false, mask?.patterns?.map(String) ?? []]));
    books.read(() => {
      if (this.ledger.lastRun() === settings) return;
      const screen = new ContentScreen({ content, mask });
      screenStore(books.database, (text) => screen.content(text));
      this.ledger.noteRun(settings);
    });
  }

  lacks(session: PastSession): boolean {
    return this.stamps.get(sessionKey(session)) !== session.version;
  }

  /** Whether a reading that was planned for others knows enough not to hand it a copy of what it has. */
  canShare({ sessions, countedIds = [] }: PastPlan): boolean {
    const known = new Set([...countedIds, ...sessions.map(({ sessionId }) => sessionId)]);
    const isStored = (session: PastSession): boolean => this.stamps.has(sessionKey(session));
    // A session that turns up late may be the source of a fork, which has counted their shared calls.
    const latest = sessions.reduce((at, each) => (isStored(each) ? Math.max(at, each.firstAt) : at), 0);
    if (sessions.some((session) => !isStored(session) && session.firstAt <= latest)) return false;
    return this.#books.read(() => this.ledger.sessionIds().every((id) => known.has(id))) === true;
  }

  begin(session: PastSession): void {
    this.#current = session;
  }

  add(event: ScopeEvent): void {
    if (!this.#current) return;
    this.#batch.add(event);
    if (this.#keepsPaths && event.kind === "start" && event.role === "session") {
      const { agent, sessionId, paths, cwd } = this.#current;
      // A path may spell the working directory, with whatever was masked in that.
      if (event.data?.cwd === cwd) this.#batch.of({ agent, sessionId }).transcript = paths[0];
    }
    if (this.#batch.size >= BATCH_ROWS) this.commit();
  }

  end(ending?: Ending): void {
    if (this.#current && ending && !ending.isPartial) this.#ended.push([this.#current, ending]);
    this.#current = undefined;
  }

  /** After the last session. */
  finish(): void {
    this.commit();
    if (this.#pagesBefore) repackIfDoubled(this.#books.database, this.#pagesBefore);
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
