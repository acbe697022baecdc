import type { Report } from "../../core/diagnostics.ts";

const QUIET_MS = 60_000;

/** Says each cause at once, and then at most once a minute, so that a lasting fault cannot flood a log. */
export function throttledWarnings(say: (line: string) => void): Report {
  const causes = new Map<string, { saidAt: number; count: number }>();
  return ({ code, message, count = 1 }) => {
    const cause = causes.get(code) ?? { saidAt: Number.NEGATIVE_INFINITY, count: 0 };
    causes.set(code, cause);
    cause.count += count;
    if (performance.now() - cause.saidAt < QUIET_MS) return;
    cause.saidAt = performance.now();
    say(`${message} (${code}, ${cause.count} so far)`);
  };
}
