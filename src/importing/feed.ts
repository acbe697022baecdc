/** One destination's side of an import: it passes on what is new there, and records what has arrived. */
import type { ScopeEvent } from "../core/events.ts";
import { sessionKey } from "../core/signals.ts";
import type { LedgerUpdate } from "../store/inbox.ts";
import type { Account, Ledger } from "../store/ledger.ts";
import { type Receipt, receiptOf, type Vacancy, vacancyOf } from "../store/receipts.ts";
import { Sent } from "../store/sent.ts";
import type { PastSession } from "../transcripts/source.ts";
import type { Books } from "./books.ts";
import { type Circumstances, SessionFilter } from "./session-filter.ts";

const NOTHING: Account = { receipts: [], holds: [], vacancies: [], covers: [] };
/** The stamp of a session of which something is still to be sent. */
export const DUE = "";

/** How the reading of a session ended. */
export interface Ending {
  /** Hashes of the rows that count in it. */
  readonly claims?: Float64Array;
  /** Some file could not be read. */
  readonly isPartial?: boolean;
}

/** A session on its way. */
interface Parcel {
  readonly session: PastSession;
  /** They have arrived, and are not yet recorded. */
  receipts: Receipt[];
  vacancies: Vacancy[];
  inFlight: number;
  ending?: Ending;
}

interface Span {
  readonly parcel: Parcel;
  readonly receipt: Receipt;
  readonly vacancy: Vacancy;
}

function arrivedOf({ session: { agent, sessionId }, receipts }: Parcel): LedgerUpdate[] {
  return receipts.length > 0 ? [{ session: { agent, sessionId }, holds: [], receipts }] : [];
}

export interface FeedOptions {
  readonly books: Books;
  /** Its name in the ledger. */
  readonly name: string;
  /** It tells, through `settled`, what has arrived. Any other destination takes all or nothing. */
  readonly isRemote: boolean;
  readonly resend: boolean;
  readonly emit: (event: ScopeEvent) => void;
}

export class Feed {
  readonly name: string;
  readonly isRemote: boolean;
  readonly ledger: Ledger;
  readonly stamps: Map<string, string>;
  /** Of the sessions that had changed: the calls that it had already, and the sessions that have more to come. */
  readonly tally = { calls: 0, heldBack: 0 };
  readonly #options: FeedOptions;
  /** Those that are not recorded in full. */
  readonly #parcels = new Set<Parcel>();
  readonly #inFlight = new Map<string, Span>();
  readonly #overtaken = new Map<string, Span>();
  #current: { parcel: Parcel; filter: SessionFilter } | undefined;

  constructor(options: FeedOptions) {
    const { books, name, isRemote, resend } = options;
    this.name = name;
    this.isRemote = isRemote;
    this.#options = options;
    this.ledger = books.ledger(name);
    this.stamps = (resend ? undefined : books.read(() => this.ledger.stamps())) ?? new Map();
  }

  /** `covers` are stretches that every destination counts as sent. */
  begin(session: PastSession, circumstances: Circumstances, covers: Account["covers"]): void {
    if (this.stamps.get(sessionKey(session)) === session.version) return;
    const { books, resend, emit } = this.#options;
    const own = (resend ? undefined : books.read(() => this.ledger.accountOf(session))) ?? NOTHING;
    const parcel: Parcel = { session, receipts: [], vacancies: [], inFlight: 0 };
    const sent = new Sent({ ...own, covers: [...own.covers, ...covers] });
    const filter = new SessionFilter(sent, circumstances, (event) => {
      if (event.kind === "end" && this.isRemote) {
        parcel.inFlight++;
        this.#inFlight.set(event.start.uuid, {
          parcel,
          receipt: receiptOf(event),
          vacancy: vacancyOf(event),
        });
      } else if (event.kind === "end") parcel.receipts.push(receiptOf(event));
      emit(event);
    });
    this.#parcels.add(parcel);
    this.#current = { parcel, filter };
  }

  /** Events outside `begin` and `end` are of a session that it has, or of a reading that was cut short. */
  add(event: ScopeEvent): void {
    this.#current?.filter.add(event);
  }

  /** With no `ending`, the reading was cut short. Tells whether all of the session has been passed on. */
  end(ending?: Ending): boolean {
    const current = this.#current;
    this.#current = undefined;
    if (!current || !ending) return ending !== undefined;
    const { parcel, filter } = current;
    parcel.ending = { ...ending, isPartial: ending.isPartial || filter.isPartial };
    this.tally.calls += filter.leftOut;
    this.tally.heldBack += Number(filter.isPartial);
    if (this.isRemote && parcel.inFlight === 0) this.#record([parcel]);
    return !filter.isPartial;
  }

  settled(uuids: readonly string[]): void {
    const parcels = new Set<Parcel>();
    const unseen = new Set(uuids.filter((uuid) => this.#inFlight.has(uuid)));
    // Spans travel in order, so those that are overtaken may have been lost.
    for (const [uuid, span] of this.#inFlight) {
      if (unseen.size === 0) break;
      this.#inFlight.delete(uuid);
      this.#overtaken.set(uuid, span);
      parcels.add(span.parcel);
      if (!unseen.delete(uuid) && span.vacancy.parentUuid !== null) span.parcel.vacancies.push(span.vacancy);
    }
    for (const uuid of uuids) {
      const span = this.#overtaken.get(uuid);
      if (!span) continue;
      this.#overtaken.delete(uuid);
      span.parcel.inFlight--;
      span.parcel.receipts.push(span.receipt);
      parcels.add(span.parcel);
    }
    this.#record([...parcels]);
  }

  /** Records the rest, in one step with the name of this run. A local destination must have taken everything. */
  commit(run: string): void {
    if (this.#parcels.size > 0) this.#record([...this.#parcels], () => this.ledger.noteRun(run));
  }

  #record(parcels: readonly Parcel[], more?: () => void): void {
    const { books } = this.#options;
    const isKept = books.write(() => {
      for (const { session, receipts, vacancies, inFlight, ending } of parcels) {
        const arrived = inFlight === 0 ? ending : undefined;
        for (const vacancy of vacancies) this.ledger.keepVacant(session, vacancy);
        if (receipts.length > 0) this.ledger.accept(session, receipts);
        if (arrived?.claims?.length) this.ledger.claim(session, arrived.claims);
        this.ledger.stamp(session, arrived && !arrived.isPartial ? session.version : DUE);
      }
      more?.();
    });
    if (!isKept && this.isRemote) books.leave(this.name, parcels.flatMap(arrivedOf));
    for (const parcel of parcels) {
      parcel.receipts = [];
      parcel.vacancies = [];
      if (parcel.ending && parcel.inFlight === 0) this.#parcels.delete(parcel);
    }
  }
}
