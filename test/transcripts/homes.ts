import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../cli/running.ts";
import { hookLogs } from "../support/recordings.ts";

export const logOf = (title) => hookLogs.find((log) => log.title.startsWith(title));

export const filesIn = (home) =>
  readdirSync(home, { recursive: true })
    .filter((name) => /\.jsonl(\.record)?$/.test(name))
    .map((name) => join(home, name));

export const rowsOf = (path) =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** A copy of a recording's home. `change` takes each file's rows and gives new rows, or text. */
export function changedHome({ home }, change = (rows) => rows) {
  const copy = scratch();
  cpSync(home, copy, { recursive: true });
  for (const path of filesIn(copy)) {
    const changed = change(rowsOf(path), path);
    writeFileSync(path, typeof changed === "string" ? changed : textOf(changed));
  }
  return copy;
}

export const textOf = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

export const without = (row, ...keys) =>
  Object.fromEntries(Object.entries(row).filter(([key]) => !keys.includes(key)));
