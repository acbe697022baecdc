/** Plays a recording's files back as the agent wrote them, under a clock that the test sets. */
import {
  appendFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { scratch } from "../../cli/running.ts";
import type { LoggedHook } from "../../gateway/support/hooks.ts";

interface Transcript {
  readonly path: string;
  readonly bornAt: number;
  readonly unwritten: string[];
}

function filesIn(folder: string): string[] {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
}

const timeOf = (row: string): number => (row.endsWith("}\n") && Date.parse(JSON.parse(row).timestamp)) || 0;

/** A zstd frame of stored blocks, since Node 20 has no compressor. */
function zstd(bytes: Buffer): Buffer {
  const parts: Buffer[] = [Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x38])];
  for (let at = 0; at < bytes.length; at += 2 ** 16) {
    const block = bytes.subarray(at, at + 2 ** 16);
    const header = Buffer.alloc(3);
    header.writeUIntLE(block.length * 8 + Number(at + block.length === bytes.length), 0, 3);
    parts.push(header, block);
  }
  return Buffer.concat(parts);
}

export class PastAgent {
  readonly home = scratch();
  /** Gives a process the test's clock, and a home directory of the test's own. */
  readonly env: NodeJS.ProcessEnv;
  readonly #clock = join(scratch(), "now");
  readonly #transcripts: Transcript[];

  constructor(recorded: string, hooks: readonly LoggedHook[]) {
    const preload = `${this.#clock}.cjs`;
    const read = `require("node:fs").readFileSync(${JSON.stringify(this.#clock)}, "utf8")`;
    writeFileSync(preload, `Date.now = () => Number(${read});`);
    this.env = { HOME: scratch(), NODE_OPTIONS: `--require "${preload}"` };
    this.#transcripts = filesIn(recorded).map((path) => ({
      path: join(this.home, relative(recorded, path)),
      // A fork's file begins with copies of older rows.
      bornAt: Date.parse(hooks.find(({ payload }) => path.includes(payload.session_id))?.ts ?? "") || 0,
      unwritten: readFileSync(path, "utf8").split(/(?<=\n)/),
    }));
  }

  advanceTo(now: number): void {
    for (const { path, bornAt, unwritten } of this.#transcripts) {
      const later = unwritten.findIndex((row) => timeOf(row) > now);
      const rows = bornAt > now ? [] : unwritten.splice(0, later === -1 ? unwritten.length : later);
      if (rows.length === 0) continue;
      mkdirSync(dirname(path), { recursive: true });
      appendFileSync(path, rows.join(""));
      utimesSync(path, now / 1000, now / 1000);
    }
    writeFileSync(`${this.#clock}.next`, String(now));
    renameSync(`${this.#clock}.next`, this.#clock);
  }

  /** Archives Codex's rollouts, or renames the other agents' project folders. */
  moveFiles(): void {
    for (const path of filesIn(this.home)) {
      const moved = basename(path).startsWith("rollout-")
        ? join(this.home, "archived_sessions", basename(path))
        : join(this.home, relative(this.home, path).replace(/^(projects|sessions)\/[^/]+(?=\/)/, "$&-moved"));
      mkdirSync(dirname(moved), { recursive: true });
      renameSync(path, moved);
    }
  }

  compressRollouts(): void {
    for (const path of filesIn(this.home).filter((path) => /\/rollout-[^/]*\.jsonl$/.test(path))) {
      writeFileSync(`${path}.zst`, zstd(readFileSync(path)));
      rmSync(path);
    }
  }
}
