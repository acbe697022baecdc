/** A pi tool may report the usage of a pi that it started. If that pi has a session file, its calls count there. */
import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { piUsage, type Spending, spendingOf } from "../../../classification/pi/messages.ts";
import type { Row } from "../../../core/agent/transcripts.ts";
import type { Micros } from "../../../core/events.ts";
import { isObject } from "../../../core/json.ts";
import { isNothing, type Spend, spendWithout } from "../../../core/spend.ts";
import { parseTime } from "../../../core/time.ts";
import { entriesOf, filesBelow, statOf } from "../../../transcripts/home-directory.ts";
import { parseRow } from "../../../transcripts/rows.ts";

type Call = Spend & { readonly at: Micros };

interface Child {
  readonly bytes: number;
  /** It names this session as its parent, or lies in this session's folder. */
  readonly isLinked: boolean;
  readonly calls: Call[];
}

const MAX_CHILD_BYTES = 256 * 2 ** 20;

/** Files are named for their start, as in `2026-08-10T09-00-00-000Z_<id>.jsonl`. */
const startInName = (name: string): Micros | undefined =>
  parseTime(name.replace(/T(\d\d)-(\d\d)-(\d\d)-(\d{3})Z_.*/, "T$1:$2:$3.$4Z"));

export class PiChildren {
  readonly #path: string;
  readonly #ownFolder: string;
  /** When each of the session's runs began and last worked. A child starts within one, and a fork does not. */
  readonly #runs: { from: Micros; to: Micros }[] = [];
  readonly #children = new Map<string, Child>();
  /** For each child, how many of its calls earlier results have reported. */
  readonly #reported = new Map<string, number>();

  constructor(path: string) {
    this.#path = path;
    this.#ownFolder = path.replace(/\.jsonl$/, "");
  }

  noteWork(at: Micros, opensRun: boolean): void {
    const run = opensRun ? undefined : this.#runs.at(-1);
    if (run) run.to = at;
    else this.#runs.push({ from: at, to: at });
  }

  /** What is left of a result's usage without the calls that children's files hold. */
  uncounted(reported: Spend, at: Micros): Spending {
    let left = reported;
    for (const path of this.#candidates()) {
      const child = this.#read(path);
      let taken = this.#reported.get(path) ?? 0;
      let rest = left;
      for (const call of child?.calls.slice(taken) ?? []) {
        const less = call.at <= at ? spendWithout(rest, call) : undefined;
        if (!less) break;
        rest = less;
        taken++;
      }
      // Any other pi may have been started meanwhile, so without a link only equal sums show a child.
      if (!child?.isLinked && !isNothing(rest)) continue;
      left = rest;
      this.#reported.set(path, taken);
      if (isNothing(left)) return {};
    }
    return left;
  }

  #candidates(): string[] {
    const folder = dirname(this.#path);
    const beside = entriesOf(folder).filter((entry) => {
      const start =
        entry.isFile() && entry.name !== basename(this.#path) ? startInName(entry.name) : undefined;
      return start !== undefined && this.#runs.some(({ from, to }) => from <= start && start <= to);
    });
    const below = filesBelow(this.#ownFolder, (entry) => entry.isFile() && entry.name.endsWith(".jsonl"));
    return [...below, ...beside.map(({ name }) => join(folder, name)).sort()];
  }

  #read(path: string): Child | undefined {
    const bytes = statOf(path)?.size ?? 0;
    const known = this.#children.get(path);
    if (known?.bytes === bytes || bytes > MAX_CHILD_BYTES) return known;
    let rows: Row[];
    try {
      rows = readFileSync(path, "utf8").split("\n").map(parseRow).filter(isObject);
    } catch {
      // Then its calls count nowhere else.
      return undefined;
    }
    const [header] = rows;
    if (header?.type !== "session") return undefined;
    const start = parseTime(header.timestamp) ?? 0;
    const calls = rows.flatMap((row): Call[] => {
      const at = parseTime(row.timestamp) ?? 0;
      const holder = isObject(row.message) ? row.message : row;
      const { usage, costUsd } = spendingOf(piUsage.safeParse(holder.usage).data);
      return usage && at >= start ? [{ at, usage, costUsd }] : [];
    });
    const isLinked =
      path.startsWith(this.#ownFolder) || `${header.parentSession}`.endsWith(basename(this.#path));
    this.#children.set(path, { bytes, isLinked, calls });
    return this.#children.get(path);
  }
}
