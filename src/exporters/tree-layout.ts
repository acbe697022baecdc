/** How a line is set: whole, or fitted to a width with its figures in columns at the right. */
import type { Outcome } from "../core/events.ts";
import { fit, padStart, widthOf } from "./text-width.ts";
import type { Line } from "./tree-line.ts";
import type { TreeStyle } from "./tree-style.ts";

const [BOLD, DIM, RED, GREEN, YELLOW, MAGENTA] = [1, 2, 31, 32, 33, 35];
const OUTCOME_COLOURS: Record<Outcome, number> = {
  ok: GREEN,
  error: RED,
  blocked: MAGENTA,
  interrupted: YELLOW,
  unknown: DIM,
};

const FIGURES = ["tools", "input", "output", "cost", "time"] as const;
type Figure = (typeof FIGURES)[number];
/** Below this width there are columns only for cost and time. */
const WIDE = 110;
/** Below this one there are no columns. */
const NARROW = 50;
/** Remarks move to a line of their own before a hint gets shorter than this. */
const MIN_HINT = 20;
/** Trees of short lines are all this wide, so that their columns agree. */
const USUAL_WIDTH = 100;

type Part = readonly [text: string | undefined, colour?: number];

/** The branches before a scope's line, and before a further line of it. */
export interface Margin {
  readonly first: string;
  readonly further: string;
}

const spanOf = (parts: readonly Part[]): number =>
  parts.reduce((sum, [text]) => sum + (text ? widthOf(text) + 2 : 0), 0);

const tokensOf = ({ input, output }: Line): string | undefined => input && `${input} / ${output}`;
const statusOf = ({ status, outcome }: Line): Part => [status, outcome ? OUTCOME_COLOURS[outcome] : GREEN];

/** Sets the lines of one tree. It measures all of them first, so that they share their columns. */
export class TreeLayout {
  readonly #style: TreeStyle;
  readonly #columns = new Map<Figure, number>();
  #widest = 0;

  constructor(style: TreeStyle) {
    this.#style = style;
    const { width = 0 } = style;
    for (const figure of FIGURES.slice(width >= WIDE ? 0 : -2))
      if (width >= NARROW) this.#columns.set(figure, 0);
  }

  measure(line: Line, indent: number): void {
    if (!this.#style.width) return;
    for (const [figure, width] of this.#columns)
      this.#columns.set(figure, Math.max(width, line[figure]?.length ?? 0));
    const hint = line.hint ? widthOf(line.hint) + 3 : 0;
    const rest = spanOf([[line.place], statusOf(line), ...this.#remarksOf(line)]);
    this.#widest = Math.max(this.#widest, indent + widthOf(line.title) + hint + rest);
  }

  /** Gives one line, or more where there is a width, each with its newline. */
  set(line: Line, { first, further }: Margin): string {
    const { width } = this.#style;
    if (!width) return `${this.#paint([first, DIM])}${this.#whole(line)}\n`;

    const columns = [...this.#columns].filter(([, size]) => size > 0);
    const needed = columns.reduce((sum, [, size]) => sum + size + 2, this.#widest);
    const edge = Math.min(width, Math.max(needed, USUAL_WIDTH));
    // Columns that a line leaves empty are room for its text.
    const used = columns.findIndex(([figure]) => line[figure]);
    const figures = (used === -1 ? [] : columns.slice(used)).map(
      ([figure, size]): Part => [padStart(line[figure] ?? "", size), figure === "cost" ? undefined : DIM],
    );
    const status = statusOf(line);
    const margin = fit(first, Math.floor(width / 3));
    const room = edge - margin.length - spanOf([status, ...figures]);
    const title = fit(line.title, room);
    const remarks = this.#remarksOf(line);
    const [said, quotes] = line.hint ? [line.hint, 3] : [line.place ?? "", 2];
    const free = room - widthOf(title);
    const least = said ? Math.min(widthOf(said), line.hint ? MIN_HINT : edge) + quotes : 0;
    const areBeside = least + spanOf(remarks) <= free;
    const shown = fit(said, free - quotes - (areBeside ? spanOf(remarks) : 0));
    const gap = free - (shown ? widthOf(shown) + quotes : 0) - (areBeside ? spanOf(remarks) : 0);

    const text = this.#join([
      [this.#head({ title, [line.hint ? "hint" : "place"]: shown })],
      status,
      ...(areBeside ? remarks : []),
    ]);
    const right = figures.length > 0 ? `${" ".repeat(Math.max(0, gap) + 2)}${this.#join(figures)}` : "";
    const indent = fit(further, Math.floor(width / 3));
    const below: Part[] = [...(areBeside ? [] : remarks), [line.error, RED]];
    return [
      `${this.#paint([margin, DIM])}${text}${right}`.trimEnd(),
      ...below
        .filter(([words]) => words)
        .map(
          ([words = "", colour]) =>
            this.#paint([indent, DIM]) + this.#paint([fit(words, edge - indent.length), colour]),
        ),
      "",
    ].join("\n");
  }

  /** Sets a sentence that is no part of a tree. */
  note(text: string): string {
    return `${this.#paint([text, DIM])}\n`;
  }

  /** Figures that have no column join the remarks. A narrow tree keeps only a model call's tokens. */
  #remarksOf(line: Line): Part[] {
    const tokens = line.role === "llm" && !this.#columns.has("input") ? tokensOf(line) : undefined;
    const rest = this.#columns.size === 0 ? [line.cost, line.time] : [];
    return [[[line.remarks, tokens, ...rest].filter(Boolean).join(", ")], [line.inferred, YELLOW]];
  }

  #whole(line: Line): string {
    return this.#join([
      [this.#head(line)],
      statusOf(line),
      [line.time, DIM],
      [[line.tools, line.remarks, tokensOf(line), line.cost].filter(Boolean).join(", ")],
      [line.inferred, YELLOW],
      [line.error, RED],
    ]);
  }

  #head({ title, hint, place }: Omit<Line, "role">): string {
    return this.#paint([title, BOLD]) + (hint ? ` "${hint}"` : "") + (place ? `  ${place}` : "");
  }

  #join(parts: readonly Part[]): string {
    return parts.flatMap((part) => (part[0] ? this.#paint(part) : [])).join("  ");
  }

  #paint([text = "", colour]: Part): string {
    return this.#style.colour && colour && text ? `\x1b[${colour}m${text}\x1b[0m` : text;
  }
}
