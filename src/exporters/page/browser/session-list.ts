import { costOf, duration, grouped } from "../../figures.ts";
import { printable } from "../../terminal-text.ts";
import type { ScopeRow } from "../rows.ts";
import { type Child, element, fill, runKey, span } from "./dom.ts";
import type { Filter } from "./filter.ts";
import { counted, dateOf, dayOf, priceNotesOf, tokensOf } from "./labels.ts";
import type { Session } from "./sessions.ts";

export class SessionList {
  readonly element = element("nav", { class: "sessions", "aria-label": "Sessions" });
  /** Those that pass the filter. */
  shown: readonly Session[] = [];
  readonly #cards: Map<Session, HTMLElement>;
  readonly #onOpen: (session: Session) => void;
  #current: Session | undefined;

  constructor(sessions: readonly Session[], onOpen: (session: Session) => void) {
    this.#onOpen = onOpen;
    this.#cards = new Map(sessions.map((session) => [session, this.#card(session)]));
    const move = (step: number) => (): void => {
      this.step(step);
      this.element.querySelector<HTMLElement>("[aria-current]")?.focus();
    };
    this.element.addEventListener("keydown", (event) =>
      runKey(event, { ArrowDown: move(1), ArrowUp: move(-1) }),
    );
  }

  /** Opens the first match, unless the open session is one. */
  filter(filter: Filter): void {
    const all = [...this.#cards.keys()];
    this.shown = all.filter((session) => filter.matchesIn(session));
    const count = `${filter.isActive ? `${grouped(this.shown.length)} of ` : ""}${counted(all.length, "session")}`;
    fill(this.element, [element("h2", {}, count), ...this.shown.map((session) => this.#cards.get(session))]);
    if (!this.#current || !this.shown.includes(this.#current)) this.open(this.shown[0]);
  }

  step(step: number): void {
    if (this.#current) this.open(this.shown[this.shown.indexOf(this.#current) + step]);
  }

  open(session: Session | undefined): void {
    if (!session || session === this.#current) return;
    // The list is one stop of the Tab key, however long it is.
    const previous = this.#current && this.#cards.get(this.#current);
    previous?.removeAttribute("aria-current");
    previous?.setAttribute("tabindex", "-1");
    const card = this.#cards.get(session);
    card?.setAttribute("aria-current", "true");
    card?.setAttribute("tabindex", "0");
    card?.scrollIntoView({ block: "nearest" });
    this.#current = session;
    this.#onOpen(session);
  }

  #card(session: Session): HTMLElement {
    const { row, summary } = session;
    const figures = [counted(summary.runs, "run"), duration(row.duration), costOf(row.metadata)];
    const card = element(
      "button",
      { type: "button", class: "card", tabindex: -1 },
      span("top", span("agent", printable(summary.agent)), span("date", dayOf(row.at))),
      span("subject", printable(row.hint ?? summary.id)),
      span(
        "bottom",
        span("", figures.filter(Boolean).join(" · ")),
        summary.failures > 0 && span("badge bad", `${grouped(summary.failures)} failed`),
      ),
    );
    card.addEventListener("click", () => this.open(session));
    return card;
  }
}

/** The open session's name and totals. */
export function sessionHeading({ row, summary }: Session, rows: readonly ScopeRow[]): Child[] {
  const totals = {
    Time: duration(row.duration),
    Runs: grouped(summary.runs),
    Scopes: grouped(summary.scopes),
    Failures: grouped(summary.failures),
    "Tokens in / out": tokensOf(row) ?? "unknown",
    Cost: costOf(row.metadata) ?? "unknown",
  };
  const tiles = Object.entries(totals).map(([name, value]) =>
    element(
      "div",
      { "data-unknown": value === "unknown" },
      element("dt", {}, name),
      element("dd", {}, value),
    ),
  );
  const origin = [summary.agent, summary.tenant, row.hint && summary.id, dateOf(row.at)].filter(Boolean);
  return [
    element("h1", {}, printable(row.hint ?? summary.id)),
    element("p", {}, printable(origin.join(" · "))),
    element("dl", { class: "totals" }, ...tiles),
    ...priceNotesOf(rows),
  ];
}
