export const whole = (value) => Math.round(value).toLocaleString("en-US");
export const times = (ratio) => `${ratio.toFixed(2)}x`;
export const megabytes = (value) => `${whole(value)} MB`;

export const USAGE_COLUMNS = ["Wall s", "CPU s", "Peak MB"];
export const usageCells = ({ wall, cpu, peak }) => [wall.toFixed(2), cpu.toFixed(2), whole(peak)];

/** Prints Markdown as the results come, and keeps the targets for one table at the end. */
export class Report {
  #targets = [];

  heading(title) {
    console.log(`\n## ${title}`);
  }

  table(columns, rows) {
    const lines = [columns, columns.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
    console.log(`\n${lines.join("\n")}`);
  }

  atMost(what, measured, limit, format = times) {
    this.target(what, `at most ${format(limit)}`, format(measured), measured <= limit);
  }

  atLeast(what, measured, limit, format = times) {
    this.target(what, `at least ${format(limit)}`, format(measured), measured >= limit);
  }

  target(what, wanted, measured, isMet) {
    this.#targets.push([what, wanted, measured, isMet ? "met" : "**missed**"]);
  }

  end() {
    if (this.#targets.length === 0) return;
    this.heading("Targets");
    this.table(["What", "Target", "Measured", "Result"], this.#targets);
  }
}
