import type { Report } from "../../core/diagnostics.ts";
import type { ScopeEvent } from "../../core/events.ts";
import type { JournalSettings } from "../../journal/records.ts";
import type { GatewaySettings } from "../options.ts";
import { AtofTails } from "./atof-tails.ts";
import type { Outbox } from "./outbox.ts";
import { SpanOutput } from "./span-output.ts";

/** Stands in, during recovery, for the outputs that the run which crashed had and this start has not. */
export class DroppedOutputs {
  /** The settings under which the record that is being played was journaled. */
  earlier: JournalSettings = {};
  readonly #settings: GatewaySettings;
  readonly #outbox: Outbox;
  readonly #report: Report;
  #spans: SpanOutput | undefined;
  #tails: AtofTails | undefined;
  #missingLines = 0;

  constructor(settings: GatewaySettings, outbox: Outbox, report: Report) {
    this.#settings = settings;
    this.#outbox = outbox;
    this.#report = report;
  }

  export(event: ScopeEvent, position: number): void {
    const { spans, atof } = this.earlier;
    const now = this.#settings;
    if (spans && !now.otlp) {
      const settings = { ...spans, content: spans.content && now.content !== false };
      this.#spans ??= new SpanOutput(this.#outbox, { settings }, this.#report);
      this.#spans.export(event, position);
    }
    if (atof && !now.atof) {
      this.#tails ??= new AtofTails(now.state);
      if (!this.#tails.wasWritten(event)) this.#missingLines++;
    }
  }

  recovered(): void {
    this.earlier = {};
    this.#tails = undefined;
    if (this.#missingLines === 0) return;
    const message = `A crash kept lines from the ATOF file, and this start writes none. Replaying ${this.#settings.state} gives them.`;
    this.#report({ code: "export_dropped", message, count: this.#missingLines });
  }

  /** Resolves when the spans are in the outbox, where they wait for a start with a collector. */
  async seal(): Promise<void> {
    await this.#spans?.seal();
  }
}
