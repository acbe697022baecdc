/** What an earlier process saved was masked by its own settings, and those of this one may be stricter. */
import { isDeepStrictEqual } from "node:util";
import type { Attributes, Json, Mark, ScopeEvent, ScopeStart } from "../core/events.ts";
import { CONTENT_FIELDS, type Observation } from "../core/signals.ts";
import { createMasker, type Masker } from "../masking/masker.ts";
import { maskObservation } from "../masking/observations.ts";
import type { Screen } from "../scopes/index.ts";
import type { Entry } from "./intake.ts";
import type { PipelineOptions } from "./options.ts";

/** Masks saved content and labels again, or drops the content. Ids and names stay, since ends pair up by them. */
export class ContentScreen implements Screen {
  readonly #masker: Masker;
  readonly #keepsContent: boolean;

  constructor({ content, mask }: Pick<PipelineOptions, "content" | "mask">) {
    this.#masker = createMasker(mask);
    this.#keepsContent = content !== false;
  }

  content<Value extends Json>(value: Value | null | undefined): Value | undefined {
    if (!this.#keepsContent || value === undefined || value === null) return undefined;
    return this.#masker.value(value) as Value;
  }

  /** For content that is of use only as it is. */
  passesWhole(value: unknown): boolean {
    return this.#keepsContent && isDeepStrictEqual(this.#masker.value(value), value);
  }

  labels(attributes: Attributes | undefined): Attributes | undefined {
    return attributes && (this.#masker.value(attributes) as Attributes);
  }

  entry<Saved extends Entry>(entry: Saved): Saved {
    const observation = this.observation(entry.observation);
    return { ...entry, observation, attributes: this.labels(entry.attributes) };
  }

  event(event: ScopeEvent): ScopeEvent {
    if (event.kind !== "end") return this.point(event);
    return {
      ...event,
      start: this.point(event.start),
      data: this.content(event.data) ?? null,
      error: this.content(event.error),
      attributes: this.labels(event.attributes),
      marks: event.marks.map((mark) => this.point(mark)),
    };
  }

  point<Point extends ScopeStart | Mark>(point: Point): Point {
    return { ...point, data: this.content(point.data) ?? null, attributes: this.labels(point.attributes) };
  }

  observation(observation: Observation): Observation {
    const signals = observation.signals.map((signal) => this.fields(signal));
    const cwd = this.content(observation.cwd);
    if (this.#keepsContent) return { ...observation, cwd, signals };
    const fingerprint =
      observation.fingerprint ?? maskObservation(this.#masker, observation, false).fingerprint;
    return { ...observation, cwd, signals, fingerprint };
  }

  /** For a signal, and for whatever keeps a signal's fields under their own names. */
  fields<Holder extends object>(holder: Holder): Holder {
    const copy = { ...holder } as Record<string, Json | undefined>;
    for (const field of CONTENT_FIELDS) {
      if (field in copy) copy[field] = this.content(copy[field]);
    }
    return copy as Holder;
  }
}
