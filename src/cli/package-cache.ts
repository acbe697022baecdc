/** Files that let the next run start sooner. Any of them may be missing. */
import { mkdirSync, readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { crc32 } from "node:zlib";
import type WriteFileAtomic from "write-file-atomic";

/** Inside the package, so that only its owner can put code there, and an upgrade removes it. */
const FOLDER = fileURLToPath(new URL("../../.cache/compiled", import.meta.url));

export interface CacheFile {
  read(): Buffer | undefined;
  /** Only a run that succeeds writes it. */
  writeAtExit(content: () => Buffer): void;
}

/** Holds what was made from the file `source`, until that changes. */
export function cacheFileFor(source: string, kind: string): CacheFile {
  // Whole seconds survive an archive or a container image.
  const modified = Math.floor(statSync(source).mtimeMs / 1000);
  const path = join(FOLDER, [basename(source), modified, kind].join("-"));
  return {
    read: () => read(path),
    writeAtExit: (content) => void process.once("exit", (code) => code === 0 && write(path, content)),
  };
}

/** Stored after the content, since V8 would run damaged code. */
function checksumOf(content: Buffer): Buffer {
  return Buffer.from(Uint32Array.of(crc32(content)).buffer);
}

function read(path: string): Buffer | undefined {
  try {
    const stored = readFileSync(path);
    const content = stored.subarray(0, -Uint32Array.BYTES_PER_ELEMENT);
    return checksumOf(content).equals(stored.subarray(content.length)) ? content : undefined;
  } catch {
    return undefined;
  }
}

function write(path: string, make: () => Buffer): void {
  try {
    mkdirSync(FOLDER, { recursive: true, mode: 0o755 });
    const writeFileAtomic = createRequire(import.meta.url)("write-file-atomic") as typeof WriteFileAtomic;
    const content = make();
    writeFileAtomic.sync(path, Buffer.concat([content, checksumOf(content)]), { mode: 0o644 });
  } catch {
    // A package that is read-only, or on a full disk, just starts more slowly.
  }
}
