/** The problems of one piece of work, counted by cause, with a few examples of each. */
import { MAX_EXAMPLES } from "../core/diagnostics.ts";
import { counted } from "../exporters/figures.ts";
import type { Problem } from "../replay/plan.ts";

interface Cause {
  readonly code: string;
  readonly skipped: boolean;
  count: number;
  readonly examples: { message: string; count: number; input?: string; line?: number }[];
}

/** The normalizer's diagnostics that cost a whole hook. */
const DROPPED = new Set(["bad_payload", "no_session_id", "unknown_agent", "internal_error"]);
const SHOWN = 10;

export class Problems {
  readonly #causes = new Map<string, Cause>();
  readonly #printable: (text: string) => string;

  /** `printable` makes a text safe to show. */
  constructor(printable: (text: string) => string) {
    this.#printable = printable;
  }

  add({ code, message, count = 1, input, line, skipped = DROPPED.has(code) }: Problem): void {
    const cause = this.#causes.get(code) ?? { code, skipped, count: 0, examples: [] };
    this.#causes.set(code, cause);
    cause.count += count;
    if (cause.examples.length >= MAX_EXAMPLES) return;
    const text = this.#printable(message);
    const twin = line === undefined ? cause.examples.find((example) => example.message === text) : undefined;
    if (twin) twin.count += count;
    else cause.examples.push({ message: text, count, input: input && this.#printable(input), line });
  }

  /** Why some output did not arrive, in one line. */
  exportFailure(): string | undefined {
    const failures = this.causes()
      .filter(isExportFailure)
      .flatMap((cause) => cause.examples);
    const reasons = failures
      .slice(0, 3)
      .map(({ message, count }) => `${message.replace(/\.$/, "")} (${count} lost)`);
    return reasons.join("; ") || undefined;
  }

  causes(): Cause[] {
    return [...this.#causes.values()];
  }

  /** All but the failures to export. */
  lines(): string[] {
    return this.causes()
      .filter((cause) => !isExportFailure(cause))
      .flatMap(describeCause);
  }
}

function isExportFailure({ code }: Cause): boolean {
  return code.startsWith("export_");
}

function describeCause({ code, skipped, count, examples }: Cause): string[] {
  // A script writes all its times alike, so one example explains them.
  const shown = examples.slice(0, code.startsWith("time_") ? 1 : SHOWN);
  const lines = shown.map(
    ({ message, input, line }) =>
      `${input ? `${input}:${line}: ` : ""}${skipped ? "skipped" : "warning"}: ${message}`,
  );
  if (count > shown.length) lines.push(`  and ${counted(count - shown.length, "more case")} of ${code}`);
  return lines;
}
