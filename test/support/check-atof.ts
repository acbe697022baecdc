import { AtofChecker, type CheckResult } from "../../src/atof/atof-checker.ts";

/** Checks a whole stream, given as text, as lines or as parsed events. */
export function checkAtof(stream: string | Iterable<unknown>): CheckResult {
  const checker = new AtofChecker();
  for (const item of typeof stream === "string" ? stream.split("\n") : stream)
    checker.addLine(typeof item === "string" ? item : JSON.stringify(item));
  return checker.finish();
}
