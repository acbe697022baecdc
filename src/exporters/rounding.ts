/** Figures rounded for a terminal. Every other output keeps them exact. */
import { grouped } from "./figures.ts";

const UNITS = ["", "k", "M", "B", "T"];

/** Three digits, such as `950`, `1.59k` or `28.5M`. */
export function rounded(count: number): string {
  const near = Number(count.toPrecision(3));
  const unit = Math.min(Math.floor(Math.log10(near) / 3), UNITS.length - 1);
  if (!(unit > 0)) return String(count);
  const value = near / 1000 ** unit;
  return `${value.toFixed(value < 10 ? 2 : value < 100 ? 1 : 0)}${UNITS[unit]}`;
}

/** Dollars and cents, such as `$1,204.50`. Less than a cent keeps four places. */
export function money(cost: number): string {
  if (cost > 0 && cost < 0.009_95) return cost < 0.0001 ? "<$0.0001" : `$${cost.toFixed(4)}`;
  return `$${cost.toFixed(2).replace(/^\d+/, (whole) => grouped(Number(whole)))}`;
}
