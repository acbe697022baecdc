// Homes of many gigabytes, made by copying. Every id carries a mark, which each copy changes, so no call repeats.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { Homes } from "./transcripts.mjs";

const numberOf = (copy) => String(copy).padStart(2, "0");
const markOf = (copy) => `c0dec0de${numberOf(copy)}`;
const MARK = markOf(0);

function endsOf(bytes, text) {
  const ends = [];
  for (let at = bytes.indexOf(text); at !== -1; at = bytes.indexOf(text, at + 1)) ends.push(at + text.length);
  return ends;
}

export class CopiedHomes extends Homes {
  constructor(folder, seed) {
    super(folder, seed);
    const { hex, uuid } = this.source;
    this.source.hex = (length) => hex(Math.max(8, length - MARK.length)) + MARK;
    this.source.uuid = () => uuid().slice(0, -MARK.length) + MARK;
  }

  /** Makes the homes this many times as large, at most 100. */
  multiply(factor) {
    const entries = factor > 1 ? readdirSync(this.folder, { recursive: true, withFileTypes: true }) : [];
    for (const { parentPath, name } of entries.filter((entry) => entry.isFile())) {
      const path = join(parentPath, name);
      const bytes = readFileSync(path);
      // ccusage knows some calls only by their times, so the last digits of those change too.
      const places = [...endsOf(bytes, MARK), ...endsOf(bytes, 'Z"').map((end) => end - 2)];
      for (let copy = 0; copy < factor; copy++) {
        const digits = numberOf(copy);
        for (const end of places) bytes.write(digits, end - digits.length);
        const target = join(this.folder, relative(this.folder, path).replaceAll(MARK, markOf(copy)));
        mkdirSync(dirname(target), { recursive: true });
        writeFileSync(target, bytes);
      }
    }
    for (const name of Object.keys(this.counts)) this.counts[name] *= factor;
  }
}
