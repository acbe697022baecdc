import { ResponseIds } from "../core/agent/response-ids.ts";
import type { Observation } from "../core/signals.ts";
import { type Bookmarks, bookmarkAt } from "./bookmark.ts";
import { MISSING } from "./home-directory.ts";
import type { Source, Track, TrackContext } from "./source.ts";

interface Head {
  readonly file: Track;
  readonly observation: Observation;
}

/** The files of one session, merged by time. Each file keeps its own order. */
export class SessionFiles {
  readonly files = new Map<string, Track>();
  readonly #source: Source;
  readonly #context: TrackContext;
  readonly #bookmarks: Bookmarks;
  /** Each file's place in `files`, which settles ties. */
  readonly #ranks = new Map<Track, number>();
  /** What each file with more to give would give next, the earliest last. Finished subagents cost nothing. */
  #heads: Head[] = [];
  /** Files whose head is not known. */
  readonly #unread = new Set<Track>();

  /** `bookmarks` is kept up to date. */
  constructor(source: Source, context: TrackContext, bookmarks: Bookmarks) {
    this.#source = source;
    this.#context = { ...context, responseIds: new ResponseIds() };
    this.#bookmarks = bookmarks;
  }

  add(path: string): Track {
    let file = this.files.get(path);
    if (!file) {
      this.#bookmarks[path] ??= bookmarkAt(0);
      file = this.#source.open(path, this.#context, this.#bookmarks[path]);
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
  newlyUnreadable(): Track[] {
    const files = [...this.files.values()].filter(
      ({ problem, isBegun, bookmark }) =>
        problem && !bookmark.wasUnreadable && (problem !== MISSING || isBegun),
    );
    for (const { bookmark } of files) bookmark.wasUnreadable = true;
    return files;
  }

  #enqueue(file: Track): void {
    const observation = file.peek();
    if (!observation) return;
    const rankOf = (other: Track): number => this.#ranks.get(other) ?? 0;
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
