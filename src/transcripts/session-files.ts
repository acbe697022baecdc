import type { Observation } from "../core/signals.ts";
import { type Bookmark, type FileContext, TranscriptFile } from "./transcript-file.ts";

export interface Head {
  readonly file: TranscriptFile;
  readonly observation: Observation;
}

/** The files of one session, merged by time. Each file keeps its own order. */
export class SessionFiles {
  readonly files = new Map<string, TranscriptFile>();
  readonly #context: FileContext;
  readonly #bookmarks: Record<string, Bookmark>;
  /** Files that may have more to give, so that finished subagents cost nothing. */
  readonly #active = new Set<TranscriptFile>();

  /** `bookmarks`, by path, is kept up to date. */
  constructor(context: FileContext, bookmarks: Record<string, Bookmark>) {
    this.#context = context;
    this.#bookmarks = bookmarks;
  }

  add(path: string): TranscriptFile {
    let file = this.files.get(path);
    if (!file) {
      this.#bookmarks[path] ??= { start: 0, taken: 0 };
      file = new TranscriptFile(path, this.#context, this.#bookmarks[path]);
      this.files.set(path, file);
      this.#active.add(file);
    }
    return file;
  }

  refresh(): void {
    for (const file of this.files.values()) {
      file.refresh();
      this.#active.add(file);
    }
  }

  /** The earliest observation not yet taken. On a tie, the file that was added first goes first. */
  peek(): Head | undefined {
    let head: Head | undefined;
    for (const file of this.#active) {
      const observation = file.peek();
      if (!observation) this.#active.delete(file);
      else if (!head || observation.at < head.observation.at) head = { file, observation };
    }
    return head;
  }

  /** Declares every file that has been read to its end finished, which may give more observations. */
  finish(): void {
    for (const file of this.files.values()) {
      if (file.peek()) continue;
      file.finish();
      this.#active.add(file);
    }
  }
}
