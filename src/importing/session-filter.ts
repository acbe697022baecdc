/** Decides which of one session's events one destination gets. Memory follows a run. */
import type { Micros, ScopeEvent, ScopeStart } from "../core/events.ts";
import { SILENCE } from "../scopes/index.ts";
import type { Sent } from "../store/sent.ts";
import { type Branch, Branches } from "./branches.ts";
import { finalityOf } from "./finality.ts";
import { News } from "./news.ts";

export interface Circumstances {
  readonly now: Micros;
  /** When the session was last active. */
  readonly lastAt: Micros;
  readonly mayGoOn: boolean;
  /** The session's scope, if an earlier process began it. */
  readonly begun?: ScopeStart;
}

export class SessionFilter {
  /** Something was held back, which a later import must send. */
  isPartial = false;
  leftOut = 0;
  readonly #sent: Sent;
  readonly #circumstances: Circumstances;
  readonly #emit: (event: ScopeEvent) => void;
  readonly #branches = new Branches();
  #news: News | undefined;
  /** They are final if a later run begins. */
  #doubtful: Branch[] = [];
  #latestRunAt: Micros = 0;

  constructor(sent: Sent, circumstances: Circumstances, emit: (event: ScopeEvent) => void) {
    const { begun } = circumstances;
    this.#sent = sent;
    this.#circumstances = circumstances;
    this.#emit = emit;
    this.#news = begun && new News(sent, { start: begun, hasStart: false }, emit);
  }

  add(event: ScopeEvent): void {
    const { now, lastAt, mayGoOn } = this.#circumstances;
    if (this.#sent.isEmpty && !mayGoOn) return this.#emit(event);
    if (event.kind === "start" && event.role === "session")
      this.#news = new News(this.#sent, { start: event, hasStart: true }, this.#emit);
    if (event.kind === "start" && event.role === "run")
      this.#latestRunAt = Math.max(this.#latestRunAt, event.at);
    const branch = this.#branches.add(event);
    const news = this.#news;
    if (!branch || !news) return;
    const isFollowed = ({ end }: Branch): boolean => end.start.at < this.#latestRunAt;
    for (const earlier of this.#doubtful.filter(isFollowed)) news.add(earlier);
    this.#doubtful = this.#doubtful.filter((earlier) => !isFollowed(earlier));

    if (branch.end.start.role === "session") {
      this.isPartial ||= this.#doubtful.length > 0;
      news.finish(branch, this.isPartial);
      this.leftOut += news.leftOut;
      return;
    }
    // A gateway that has not ended a run by then never will.
    const isHeld = now - lastAt < SILENCE.busySession && this.#sent.isHeld(branch.end);
    const finality = mayGoOn ? finalityOf(branch, now) : "final";
    if (isHeld || finality === "open") this.isPartial = true;
    else if (finality === "final") news.add(branch);
    else this.#doubtful.push(branch);
  }
}
