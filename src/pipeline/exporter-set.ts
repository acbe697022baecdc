import { messageOf, type Report } from "../core/diagnostics.ts";
import type { Micros, ScopeEvent } from "../core/events.ts";
import type { Exporter } from "../exporters/exporter.ts";

function shifted(event: ScopeEvent, shift: Micros): ScopeEvent {
  const move = <Event extends ScopeEvent>(moved: Event): Event => ({ ...moved, at: moved.at + shift });
  return move(
    event.kind === "end" ? { ...event, start: move(event.start), marks: event.marks.map(move) } : event,
  );
}

/** Several exporters as one, none of which can disturb another or the caller. */
export class ExporterSet {
  /** Added to the time of every event on its way out. */
  timeShift: Micros = 0;
  readonly #exporters: readonly Exporter[];
  readonly #report: Report;

  constructor(exporters: readonly Exporter[], report: Report) {
    this.#exporters = [...exporters];
    this.#report = report;
    for (const exporter of exporters) exporter.open?.(report);
  }

  readonly export = (original: ScopeEvent): void => {
    const event = this.timeShift === 0 ? original : shifted(original, this.timeShift);
    for (const exporter of this.#exporters) {
      try {
        // A host's exporter may be async although it should not be.
        const result: unknown = exporter.export(event);
        if (result instanceof Promise) result.catch((error: unknown) => this.#failed(exporter, error));
      } catch (error) {
        this.#failed(exporter, error);
      }
    }
  };

  /** Never rejects. */
  async call(method: "ready" | "flush" | "shutdown"): Promise<void> {
    await Promise.all(
      this.#exporters.map(async (exporter) => {
        try {
          await (method === "shutdown" && !exporter.shutdown ? exporter.flush?.() : exporter[method]?.());
        } catch (error) {
          this.#failed(exporter, error);
        }
      }),
    );
  }

  #failed(exporter: Exporter, error: unknown): void {
    this.#report({
      code: "export_failed",
      message: `The ${exporter.name} exporter failed: ${messageOf(error)}`,
    });
  }
}
