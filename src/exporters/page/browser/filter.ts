import { isFailure, type ScopeRow } from "../rows.ts";
import type { Session } from "./sessions.ts";

/** The search box and the failures switch. A scope matches when it holds every word, in any case. */
export class Filter {
  readonly #words: string[];
  readonly #failuresOnly: boolean;

  constructor(query: string, failuresOnly: boolean) {
    this.#words = query.toLowerCase().split(/\s+/).filter(Boolean);
    this.#failuresOnly = failuresOnly;
  }

  get isActive(): boolean {
    return this.#failuresOnly || this.#words.length > 0;
  }

  matches(row: ScopeRow): boolean {
    if (this.#failuresOnly && !isFailure(row.metadata.outcome)) return false;
    if (this.#words.length === 0) return true;
    const { role, name, toolCallId, metadata, marks, session, input, output, error } = row;
    const retried = metadata.retried && "retried";
    const inferred = metadata.inferred && "inferred";
    const fields = [
      role,
      name,
      toolCallId,
      metadata,
      marks,
      session,
      input,
      output,
      error,
      retried,
      inferred,
    ];
    const text = stringsIn(fields).toLowerCase();
    // Part of a uuid would match nearly any short word.
    return this.#words.every((word) => text.includes(word) || word === row.uuid);
  }

  matchesIn({ summary, lines }: Session): boolean {
    if (this.#failuresOnly && summary.failures === 0) return false;
    if (this.#words.length === 0) return true;
    // Words that JSON spells as they are rule out most lines without parsing.
    const literal = this.#words.filter((word) => /^[\w./:-]+$/.test(word));
    return lines.some((line) => {
      const lower = line.toLowerCase();
      return literal.every((word) => lower.includes(word)) && this.matches(JSON.parse(line));
    });
  }
}

function stringsIn(value: unknown): string {
  if (typeof value === "string") return value;
  return typeof value === "object" && value !== null ? Object.values(value).map(stringsIn).join("\n") : "";
}
