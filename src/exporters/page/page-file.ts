import { randomUUID } from "node:crypto";
import { accessSync, constants, realpathSync, statSync } from "node:fs";
import { appendFile, rename, rm } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { areEqual, isPage, moveAside } from "./earlier-page.ts";
import type { Frame } from "./frame.ts";

/** A page that grows in a draft beside its path, and takes that path only once it is whole. */
export class PageFile {
  readonly #path: string;
  readonly #draft: string;
  readonly #frame: Frame;
  #begun = false;
  #failure: unknown;

  /** Throws at once if the page could not be written there. */
  constructor(path: string, frame: Frame) {
    const existing = statSync(path, { throwIfNoEntry: false });
    // Renaming would replace a device or a link, rather than write through it.
    if (existing && !existing.isFile()) throw new Error(`${path} is not a regular file.`);
    this.#path = existing ? realpathSync(path) : resolve(path);
    accessSync(dirname(this.#path), constants.W_OK);
    this.#draft = `${this.#path}.${randomUUID().slice(0, 8)}.tmp`;
    this.#frame = frame;
  }

  /** A failed write may be torn, so it spoils the draft for good. `publish` says so. */
  async write(bytes: Buffer | string): Promise<void> {
    if (this.#failure) return;
    try {
      if (!this.#begun) await appendFile(this.#draft, this.#frame.head, { flag: "ax", mode: 0o600 });
      this.#begun = true;
      await appendFile(this.#draft, bytes, { flag: constants.O_WRONLY | constants.O_APPEND });
    } catch (error) {
      this.#failure = error;
    }
  }

  /** An earlier page gives way to none that is empty, and without `overwrite` it moves aside. */
  async publish({ isEmpty, overwrite }: { isEmpty: boolean; overwrite: boolean }): Promise<void> {
    await this.write(this.#frame.tail);
    try {
      if (this.#failure) throw this.#failure;
      if (await isPage(this.#path)) {
        if (isEmpty) return;
        if (!overwrite && !(await areEqual(this.#path, this.#draft))) moveAside(this.#path);
      }
      await rename(this.#draft, this.#path);
    } finally {
      await rm(this.#draft, { force: true });
    }
  }
}
