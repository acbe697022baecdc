import type { Report } from "../../core/diagnostics.ts";
import type { Exporter } from "../../exporters/exporter.ts";
import { ContentScreen } from "../../pipeline/content-screen.ts";
import type { GatewaySettings } from "../options.ts";
import { AtofFile } from "./atof-file.ts";
import { DroppedOutputs } from "./dropped-outputs.ts";
import { Outbox } from "./outbox.ts";
import { SpanOutput } from "./span-output.ts";

/** The outputs that a crash can neither cut short nor repeat. */
export class Outputs {
  /** The journal position of the record that is being applied. */
  position = 0;
  /** Set while records are played whose events went out long ago. */
  isMuted = false;
  readonly outbox: Outbox;
  readonly atof: AtofFile | undefined;
  readonly spans: SpanOutput | undefined;
  readonly dropped: DroppedOutputs;
  /** These and the host's own, for the pipeline. */
  readonly exporters: readonly Exporter[];
  readonly #report: Report;

  constructor(settings: GatewaySettings, report: Report) {
    const { state, atof, otlp, maxBytes } = settings;
    this.#report = report;
    this.outbox = new Outbox(state, new ContentScreen(settings));
    if (atof) this.atof = new AtofFile({ state, path: atof === true ? undefined : atof, maxBytes, report });
    if (otlp) this.spans = new SpanOutput(this.outbox, otlp, report);
    this.dropped = new DroppedOutputs(settings, this.outbox, report);
    const exporters: Exporter[] = [
      { name: "atof", export: (event) => this.atof?.export(event) },
      { name: "otel", export: (event) => this.spans?.export(event, this.position) },
      { name: "earlier run's", export: (event) => this.dropped.export(event, this.position) },
      ...settings.exporters,
    ];
    this.exporters = exporters.map((exporter) => ({
      name: exporter.name,
      export: (event) => (this.isMuted ? undefined : exporter.export(event)),
      open: exporter.open?.bind(exporter),
      flush: exporter.flush?.bind(exporter),
      shutdown: exporter.shutdown?.bind(exporter),
    }));
  }

  /** The journal has been played to its end. */
  recovered(): void {
    this.isMuted = false;
    this.atof?.tails.recovered();
    this.dropped.recovered();
  }

  /** Puts the events so far on disk. The result is to be called once a checkpoint covers them. */
  async secure(): Promise<() => void> {
    const [covered] = await Promise.all([this.atof?.secure(), this.#seal()]);
    return covered ?? ((): void => {});
  }

  async deliver(): Promise<void> {
    await this.#seal();
    await this.spans?.courier?.drain();
  }

  /** Sends nothing more. */
  async stop(): Promise<void> {
    await this.#seal();
    await this.spans?.courier?.stop();
    for (const { spans } of this.outbox.heldInMemory()) {
      const message = "Spans were lost, since neither the disk nor the collector would take them.";
      this.#report({ code: "export_failed", message, count: spans });
    }
  }

  #seal(): Promise<void> {
    return (this.spans ?? this.dropped).seal();
  }
}
