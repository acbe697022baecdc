/** A page that a gateway keeps current. The file is its only memory, so it carries on across restarts. */
import {
  accessSync,
  constants,
  existsSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf, type Report } from "../../core/diagnostics.ts";
import { parseJson } from "../../core/json.ts";
import { removeDrafts, replaceFile } from "../../state/private-file.ts";
import type { Exporter } from "../exporter.ts";
import { beginsWith, isPage, moveAside } from "./earlier-page.ts";
import { CLOSE_ROWS, contentLine, loadFrame, OPEN_ROWS, SIGNATURE } from "./frame.ts";
import { LiveSessions, type Unfinished } from "./live-sessions.ts";
import { type ScopeRow, splitRows } from "./rows.ts";

export interface LivePageOptions {
  readonly path: string;
  readonly content: boolean;
  /** Of the scopes that have ended. Default 8 MiB. */
  readonly maxBytes?: number;
}

export interface LivePage extends Required<Omit<Exporter, "ready">> {
  /** Begins to write. Only the gateway that holds the state directory may call it. */
  show(unfinished: () => readonly Unfinished[]): void;
}

const LIVE_SIGNATURE = `${SIGNATURE}\n<!-- Kept current by a gateway -->`;
const MIN_PAUSE_MS = 1000;
/** A larger page is written less often, which bounds the work for the disk. */
const BYTES_PER_MS = 2048;
const RETRY_MS = 10_000;

export async function livePage({
  path: given,
  content,
  maxBytes = 8 * 2 ** 20,
}: LivePageOptions): Promise<LivePage> {
  const path = existsSync(given) ? realpathSync(given) : given;
  // Renaming would replace a device, rather than write to it.
  if (existsSync(path) && !statSync(path).isFile()) throw new Error(`${given} is not a regular file.`);
  accessSync(dirname(path), constants.W_OK);
  const frame = loadFrame(content);
  const head = Buffer.from(LIVE_SIGNATURE + frame.head.slice(SIGNATURE.length));
  const sessions = new LiveSessions(content, maxBytes);
  const isOurs = (): Promise<boolean> => beginsWith(path, LIVE_SIGNATURE + contentLine(content));
  let adopted = (await isOurs()) ? [] : await abandonedDrafts(path, content, maxBytes);
  for (const file of (await isOurs()) ? [path] : adopted)
    for (const rows of sessionsIn(file)) sessions.restore(rows);

  let report: Report = () => {};
  let unfinished: (() => readonly Unfinished[]) | undefined;
  let timer: NodeJS.Timeout | undefined;
  let writing = Promise.resolve();
  let pauseMs = MIN_PAUSE_MS;
  let isClosed = false;

  async function write(): Promise<void> {
    if (!unfinished) return;
    const lines = sessions.lines(unfinished());
    if (!(await isOurs()) && statSync(path, { throwIfNoEntry: false })?.size) {
      if (lines.length === 0 && (await isPage(path))) return;
      moveAside(path);
    }
    const page = Buffer.concat([head, ...lines, Buffer.from(frame.tail)]);
    await replaceFile(path, page);
    pauseMs = Math.max(MIN_PAUSE_MS, page.length / BYTES_PER_MS);
    for (const draft of adopted) rmSync(draft, { force: true });
    adopted = [];
  }

  function flush(): Promise<void> {
    clearTimeout(timer);
    timer = undefined;
    writing = writing.then(write).catch((error: unknown) => {
      report({
        code: isClosed ? "export_failed" : "page_behind",
        message: `Could not write the page: ${messageOf(error)}`,
      });
      pauseMs = RETRY_MS;
      writeSoon();
    });
    return writing;
  }

  function writeSoon(): void {
    if (!isClosed) timer ??= setTimeout(flush, pauseMs).unref();
  }

  return {
    name: "html",
    open(given): void {
      report = given;
    },
    export(event): void {
      if (event.kind === "end") sessions.add(event);
      writeSoon();
    },
    show(given): void {
      unfinished = given;
      removeDrafts(dirname(path), `${basename(path)}.`);
      void flush();
    },
    flush,
    shutdown(): Promise<void> {
      isClosed = true;
      return flush();
    },
  };
}

/** A gateway that wrote its page only at shutdown, and was killed, has left its sessions in a draft. */
async function abandonedDrafts(path: string, content: boolean, maxBytes: number): Promise<string[]> {
  const drafts: string[] = [];
  for (const file of readdirSync(dirname(path)).map((name) => join(dirname(path), name))) {
    const isDraft = file.startsWith(path) && /^\.\w{8}\.tmp$/.test(file.slice(path.length));
    if (
      isDraft &&
      statSync(file).size < maxBytes &&
      (await beginsWith(file, SIGNATURE + contentLine(content)))
    )
      drafts.push(file);
  }
  return drafts;
}

function sessionsIn(file: string): Iterable<ScopeRow[]> {
  const byNumber = new Map<number, ScopeRow[]>();
  for (const block of readFileSync(file, "utf8").split(OPEN_ROWS).slice(1)) {
    splitRows(block.split(CLOSE_ROWS, 1)[0] as string, (number, json) => {
      const row = parseJson(json) as ScopeRow | undefined;
      if (row?.metadata && !byNumber.get(number)?.push(row)) byNumber.set(number, [row]);
    });
  }
  return byNumber.values();
}
