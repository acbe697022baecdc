/** The words and figures that stand for a scope. */
import type { Micros } from "../../../core/events.ts";
import { atLeast, grouped, termsOf, timesOf } from "../../figures.ts";
import { printable } from "../../terminal-text.ts";
import { UnpricedModels } from "../../unpriced.ts";
import type { ScopeRow } from "../rows.ts";
import { element, span } from "./dom.ts";

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

export function counted(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function dateOf(at: Micros): string {
  return DATE.format(at / 1000);
}

export function dayOf(at: Micros): string {
  return DAY.format(at / 1000);
}

/** What follows the role in a scope's title. */
export function nameOf({ role, name, metadata }: ScopeRow): string {
  if (role === "run") return String(metadata.run_seq ?? "");
  return role === "turn" && metadata.turn_seq !== undefined ? String(metadata.turn_seq) : printable(name);
}

export function tokensOf({ metadata }: ScopeRow): string | undefined {
  const usage = metadata.usage ?? metadata.total_usage;
  const bound = atLeast(metadata, "calls_without_usage");
  return usage && `${bound}${COMPACT.format(usage.input_tokens)} / ${COMPACT.format(usage.output_tokens)}`;
}

/** Why the cost of these scopes lacks something, and what to do about it. */
export function priceNotesOf(rows: readonly ScopeRow[]): HTMLElement[] {
  const unpriced = new UnpricedModels();
  for (const { name, metadata } of rows) unpriced.add(name === "unknown_model" ? undefined : name, metadata);
  return unpriced.lines().map((line) => element("p", { class: "note" }, printable(line)));
}

/** What deserves a glance. */
export function badgesOf({ role, metadata, duration }: ScopeRow): HTMLElement[] {
  const { waited } = timesOf(duration, metadata);
  const { attempts = 1, attempt_index, retried, exit_code, http_status = 0, purpose, inferred } = metadata;
  return [
    attempts > 1 && span("badge again", counted(attempts, "attempt")),
    role === "turn" && attempt_index && span("badge again", `attempt ${attempt_index}`),
    retried && span("badge again", "retried"),
    exit_code && span("badge bad", `exit ${exit_code}`),
    http_status >= 400 && span("badge bad", `HTTP ${http_status}`),
    purpose && span("badge", printable(purpose)),
    ...termsOf(metadata).map((term) => span("badge", printable(term))),
    waited && span("badge wait", waited),
    inferred && span("badge", "inferred"),
  ].filter((badge) => badge instanceof HTMLElement);
}

export function outcomeLabel(outcome: ScopeRow["metadata"]["outcome"]): HTMLElement {
  return span(`outcome ${outcome}`, outcome);
}
