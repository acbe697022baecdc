/** Until September 2025 a rollout is a header and bare items, with no times, turns, model or usage. */
import { isInjected } from "../../../classification/codex/prompts.ts";
import { textOf } from "../../../classification/fields.ts";
import type { Emit, Row, RowReader } from "../../../core/agent/transcripts.ts";
import type { Micros } from "../../../core/events.ts";
import { parseTime } from "../../../core/time.ts";
import { durationOf } from "./results.ts";
import { CodexThread } from "./thread.ts";

/** Keeps the rows in order. */
const ROW_STEP = 1000;

export const isBareHeader = (row: Row): boolean =>
  row.type === undefined && typeof row.id === "string" && row.timestamp !== undefined;

/** Only the context that the model was sent names the directory. */
export function bareCwd(rows: readonly Row[]): string | undefined {
  const context = rows
    .map((row) => textOf(row.content))
    .find((text) => text?.startsWith("<environment_context>"));
  return /(?:<cwd>|Current working directory: )([^<\n]+)/.exec(context ?? "")?.[1];
}

export class BareReader implements RowReader {
  readonly #thread: CodexThread;
  readonly #id: unknown;
  #at: Micros;

  constructor(header: Row, emit: Emit) {
    this.#thread = new CodexThread((observation) => emit({ ...observation, timeInferred: true }));
    this.#id = header.id;
    this.#at = parseTime(header.timestamp) ?? 0;
  }

  read(item: Row): void {
    this.#at += ROW_STEP;
    if (item.role === "user" || item.output !== undefined) this.#endReply();
    if (item.role === "user") {
      const text = textOf(item.content);
      if (isInjected(text)) return;
      // With no times, nothing shows that a message steered a run.
      this.#thread.finish();
      this.#thread.userMessage(text, this.#at);
    } else {
      if (item.output !== undefined) this.#at += durationOf(item.output) ?? 0;
      this.#thread.item(item, this.#at);
    }
  }

  pause(): void {}

  finish(): void {
    this.#endReply();
    this.#thread.finish();
  }

  /** A call with no usage, so that the sums do not pass for exact. */
  #endReply(): void {
    if (this.#thread.calls.hasUncountedReply) this.#thread.usage({ id: `${this.#id}/${this.#at}` }, this.#at);
  }
}
