import type { Exporter } from "../exporters/exporter.ts";
import type { Stats } from "../pipeline/pipeline.ts";

/** Counts what it is given, as the engine counts what it makes. */
export function scopeCounter(): Exporter & { readonly counts: Pick<Stats, "scopes" | "marks"> } {
  const counts = { marks: 0, scopes: { session: 0, run: 0, turn: 0, subagent: 0, tool: 0, llm: 0 } };
  return {
    name: "counter",
    counts,
    export(event): void {
      if (event.kind === "mark") counts.marks++;
      if (event.kind === "end") counts.scopes[event.start.role]++;
    },
  };
}
