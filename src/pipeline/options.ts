import * as z from "zod";
import type { Agent } from "../core/agent/agent.ts";
import type { Report } from "../core/diagnostics.ts";
import type { Attributes, TraceParent } from "../core/events.ts";
import { isObject } from "../core/json.ts";
import type { Exporter } from "../exporters/exporter.ts";
import type { MaskOptions } from "../masking/masker.ts";
import { type PublishedPrices, publishedPrices } from "../pricing/published.ts";
import { type PriceOverrides, priceOverrides } from "../pricing/rates.ts";
import type { Snapshot } from "../scopes/index.ts";

export interface PipelineOptions {
  /** May be empty. */
  readonly exporters: readonly Exporter[];
  /** Further agents. One with a built-in agent's name replaces it. */
  readonly agents?: readonly Agent[];
  /** `false` keeps prompts, arguments, results and error text out of every event. */
  readonly content?: boolean;
  readonly mask?: MaskOptions;
  /** Given to every session. */
  readonly attributes?: Attributes;
  readonly prices?: PriceOverrides;
  /** The `changes` that `turnscope prices` has saved. */
  readonly publishedPrices?: PublishedPrices;
  /** Gives the same hooks other ids. */
  readonly idSalt?: string;
  /** Carries on from a snapshot. */
  readonly restore?: Snapshot;
  /** Hears of each thing that was skipped, cut or dropped. They are counted in any case. */
  readonly onDiagnostic?: Report;
}

export const attributesSchema = z.record(z.string().min(1), z.union([z.string(), z.number(), z.boolean()]));

const hex = (length: number): z.ZodString => z.string().regex(new RegExp(`^(?!0+$)[0-9a-f]{${length}}$`));

function splitTraceparent(value: unknown): unknown {
  if (typeof value !== "string") return value;
  const [, traceId, spanId, flags = ""] = value.trim().split("-");
  return { traceId, spanId, traceFlags: Number.parseInt(flags, 16) };
}

/** A span context, or the text of a W3C `traceparent` header. */
export const traceParentSchema: z.ZodType<TraceParent> = z.preprocess(
  splitTraceparent,
  z.object({ traceId: hex(32), spanId: hex(16), traceFlags: z.number().optional() }),
);

const isFunction = (value: unknown): boolean => typeof value === "function";

export const PIPELINE_OPTIONS = {
  exporters: z.array(
    z.custom((value) => isObject(value) && isFunction(value.export), "Expected an exporter"),
  ),
  agents: z
    .array(
      z.looseObject({
        name: z.string().min(1),
        envelope: z.custom(
          (value) => isObject(value) && isFunction(value.safeParse),
          "Expected a zod schema",
        ),
        hooks: z.record(z.string(), z.custom(isFunction, "Expected a rule")),
      }),
    )
    .optional(),
  content: z.boolean().optional(),
  mask: z.looseObject({}).optional(),
  attributes: attributesSchema.optional(),
  prices: priceOverrides.optional(),
  publishedPrices: publishedPrices.optional(),
  idSalt: z.string().optional(),
  restore: z.looseObject({}).optional(),
  onDiagnostic: z.custom(isFunction, "Expected a function").optional(),
};

/** Throws a `TypeError` that names each bad or unknown option. */
export function checkOptions(shape: z.ZodRawShape, options: unknown): void {
  const { error } = z.strictObject(shape).safeParse(options);
  if (error) throw new TypeError(`Bad options:\n${z.prettifyError(error)}`);
}

/** A bad piece of context is no reason to lose what it came with. */
export function leaveOut(name: string, report: Report): undefined {
  report({ code: "bad_context", message: `A hook's ${name} was not valid, and was left out.` });
}

export function checkedContext<Value>(
  name: string,
  schema: z.ZodType<Value>,
  value: unknown,
  report: Report,
): Value | undefined {
  return value === undefined ? undefined : (schema.safeParse(value).data ?? leaveOut(name, report));
}
