import type { Observation } from "../core/signals.ts";
import { type Bookmark, bookmarkAt } from "./bookmark.ts";
import { MISSING } from "./home-directory.ts";
import { ResponseIds } from "./response-ids.ts";
import { type FileContext, TranscriptFile } from "./transcript-file.ts";

export interface Head {
  readonly file: TranscriptFile;
  readonly observation: Observation;
}

/** The files of one session, merged by time. Each file keeps its own order. */
export class SessionFiles {
  readonly files = new Map<string, TranscriptFile>();
  readonly #context: FileContext;
  readonly #bookmarks: Record<string, Bookmark>;
  /** Each file's place in `files`, which settles ties. */
  readonly #ranks = new Map<TranscriptFile, number>();
  /** What each file with more to give would give next, the earliest last. Finished subagents cost nothing. */
  #heads: Head[] = [];
  /** Files whose head is not known. */
  readonly #unread = new Set<TranscriptFile>();

  /** `bookmarks`, by path, is kept up to date. */
  constructor(context: FileContext, bookmarks: Record<string, Bookmark>) {
    this.#context = { ...context, responseIds: new ResponseIds() };
    this.#bookmarks = bookmarks;
  }

  add(path: string): TranscriptFile {
    let file = this.files.get(path);
    if (!file) {
      this.#bookmarks[path] ??= bookmarkAt(0);
      file = new TranscriptFile(path, this.#context, this.#bookmarks[path]);
      this.files.set(path, file);
      this.#ranks.set(file, this.files.size);
      this.#unread.add(file);
    }
    return file;
  }

  refresh(): void {
    for (const file of this.files.values()) file.refresh();
    this.#forgetHeads();
  }

  /** The earliest observation not yet taken, and the only one that may be. On a tie, the file added first wins. */
  peek(): Head | undefined {
    const latest = this.#heads.pop();
    try {
      if (latest) this.#enqueue(latest.file);
    } catch (error) {
      // The read was put off.
      if (latest) this.#unread.add(latest.file);
      throw error;
    }
    for (const file of this.#unread) {
      this.#enqueue(file);
      this.#unread.delete(file);
    }
    return this.#heads.at(-1);
  }

  /** Declares every file that has been read to its end finished, which may give more observations. */
  finish(): void {
    for (const file of this.files.values()) if (!file.peek()) file.finish();
    this.#forgetHeads();
  }

  /** The files that hold more than could be read, each named once. One that never existed holds nothing. */
  newlyUnreadable(): TranscriptFile[] {
    const files = [...this.files.values()].filter(
      ({ problem, bytesRead, bookmark }) =>
        problem && !bookmark.wasUnreadable && (problem !== MISSING || bytesRead > 0),
    );
    for (const { bookmark } of files) bookmark.wasUnreadable = true;
    return files;
  }

  #enqueue(file: TranscriptFile): void {
    const observation = file.peek();
    if (!observation) return;
    const rankOf = (other: TranscriptFile): number => this.#ranks.get(other) ?? 0;
    const later = this.#heads.findLastIndex(
      (other) => (other.observation.at - observation.at || rankOf(other.file) - rankOf(file)) > 0,
    );
    this.#heads.splice(later + 1, 0, { file, observation });
  }

  #forgetHeads(): void {
    this.#heads = [];
    for (const file of this.files.values()) this.#unread.add(file);
  }
}
