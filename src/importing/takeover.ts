/**
 * Takes over the state that `import --state` of release 0.1.0 kept. It does not say where it sent its sessions, so
 * they count as sent to every destination.
 */
import type { Micros, ScopeEnd } from "../core/events.ts";
import { type SessionRef, sessionKey } from "../core/signals.ts";
import { Pipeline } from "../pipeline/pipeline.ts";
import type { Snapshot } from "../scopes/index.ts";
import type { Account, Ledger } from "../store/ledger.ts";
import { sessionOf } from "../store/receipts.ts";
import { wasPassedOver } from "../transcripts/past-bookmarks.ts";
import type { ImportState } from "../transcripts/past-reader.ts";
import type { PastSession, Source } from "../transcripts/source.ts";
import type { Books } from "./books.ts";

const DESTINATION = "0.1.0";
/** An end may be dated a little after its row, so that it follows its start. */
const ROUNDING = 500;

/** A session that it left open. Its scopes must end under their stored ids, so it is read on from the snapshot. */
interface Unfinished {
  readonly session: SessionRef;
  /** Its session scope, as it would end if nothing more were read. */
  readonly root: ScopeEnd;
  readonly saved: unknown;
}

export class Takeover {
  /** By session key. Only those that no import has finished since. */
  readonly unfinished = new Map<string, Unfinished>();
  readonly #books: Books;
  readonly #ledger: Ledger;
  readonly #snapshot: Snapshot;
  readonly #state: ImportState;

  /** Without `finishes`, open sessions are left for a later import to finish. */
  constructor(books: Books, snapshot: Snapshot, finishes: boolean) {
    this.#books = books;
    this.#ledger = books.ledger(DESTINATION);
    this.#snapshot = snapshot;
    this.#state = (snapshot.imported as ImportState | undefined) ?? { sessions: {}, claims: [] };
    const open = finishes ? snapshot.open.flatMap((saved) => this.#opened(saved) ?? []) : [];
    for (const each of open) this.unfinished.set(sessionKey(each.session), each);
  }

  /** What an import needs to read on in the unfinished sessions, and in no others. */
  restore(): Snapshot {
    const sessions = Object.entries(this.#state.sessions).filter(([key]) => this.unfinished.has(key));
    return {
      ...this.#snapshot,
      open: [...this.unfinished.values()].map(({ saved }) => saved),
      closed: [],
      imported: { sessions: Object.fromEntries(sessions), claims: this.#state.claims },
    };
  }

  /** It counted bytes. They are turned into a time once, which holds whatever later becomes of the files. */
  coversOf(session: PastSession, source: Source | undefined): Account["covers"] {
    const known = this.#state.sessions[sessionKey(session)];
    if (!known) return [];
    const covers = this.#storedCovers(session);
    if (covers.length > 0 || !known.closed || wasPassedOver(known.bookmarks)) return covers;
    const until = known.bytes === session.bytes ? undefined : source?.timeAt?.(session.paths, known.bytes);
    return [this.cover(session, until ?? session.lastAt)];
  }

  cover(session: SessionRef, until: Micros): Account["covers"][number] {
    const ended = until + ROUNDING;
    this.#books.write(() => this.#ledger.cover(session, 0, ended));
    return { started: 0, ended };
  }

  #storedCovers(session: SessionRef): Account["covers"] {
    return this.#books.read(() => this.#ledger.accountOf(session).covers) ?? [];
  }

  /** Only the engine knows the stored form, and it tells of a session by closing it. */
  #opened(saved: unknown): Unfinished | undefined {
    const roots: ScopeEnd[] = [];
    new Pipeline({
      agents: [],
      restore: { ...this.#snapshot, open: [saved], closed: [] },
      exporters: [
        {
          name: "takeover",
          export: (event) =>
            void (event.kind === "end" && event.start.role === "session" && roots.push(event)),
        },
      ],
    }).engine.closeAll("shutdown");
    const [root] = roots;
    const session = root && sessionOf(root.metadata);
    return session && this.#storedCovers(session).length === 0 ? { session, root, saved } : undefined;
  }
}
