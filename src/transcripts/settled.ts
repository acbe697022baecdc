/** Knows the sessions that nobody needs again by their files' sizes and times, so that those files need not be opened. */
import type { Stats } from "node:fs";
import { type SessionRef, sessionKey } from "../core/signals.ts";

/** Any write changes it, even one that keeps the size and sets the time back. */
export const versionOfFile = (stats: Stats | undefined): string =>
  stats ? `${stats.ino}/${stats.size}/${Math.floor(stats.ctimeMs * 1000)}` : "?";

export class Settled {
  /** The keys of the sessions that were passed over. */
  readonly skipped = new Set<string>();
  readonly #stamps: readonly ReadonlyMap<string, string>[];
  readonly #keyByFile = new Map<string, string>();

  /** For each destination: the version that it has of each session, by key. It lists the versions of the session's files. */
  constructor(stamps: readonly ReadonlyMap<string, string>[]) {
    this.#stamps = stamps;
    for (const [key, version] of stamps[0] ?? []) {
      if (this.#isEverywhere(key, version))
        for (const file of version.split(" ")) this.#keyByFile.set(file, key);
    }
  }

  holds(session: SessionRef & { readonly version: string }): boolean {
    return this.#stamps.length > 0 && this.#isEverywhere(sessionKey(session), session.version);
  }

  /** The key of the settled session that has this version of a file. */
  ownerOf(fileVersion: string): string | undefined {
    return this.#keyByFile.get(fileVersion);
  }

  #isEverywhere(key: string, version: string): boolean {
    return this.#stamps.every((stamps) => stamps.get(key) === version);
  }
}
