/** Keeps V8's compiled code between runs, which Node 20 cannot do by itself. */
import { mkdirSync, readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";
import type WriteFileAtomic from "write-file-atomic";

/** Inside the package, so that only its owner can put code there, and an upgrade removes it. */
const FOLDER = fileURLToPath(new URL("../../.cache/compiled", import.meta.url));
/** Each is one large file of CommonJS. */
const CACHED = /^\.\.\/bundle\/|^@pydantic\/genai-prices$/;

const plainRequire = createRequire(import.meta.url);

/** A `require` for the bundles. `use` names what the code is run for, since each use compiles other functions. */
export function cachingRequire(use: string): (name: string) => unknown {
  return function require(name): unknown {
    if (!CACHED.test(name)) return plainRequire(name);
    const filename = plainRequire.resolve(name);
    // V8 compares only the source's length. Whole seconds survive an archive or a container image.
    const modified = Math.floor(statSync(filename).mtimeMs / 1000);
    const cache = join(FOLDER, [basename(filename), modified, use, process.version, process.arch].join("-"));
    const source = `(function (exports, require, __filename) {${readFileSync(filename, "utf8")}\n})`;
    const script = new Script(source, { filename, cachedData: readCache(cache) });
    if (script.cachedDataRejected !== false)
      process.once("exit", (code) => code === 0 && save(script, cache));
    const exports = {};
    script.runInThisContext()(exports, require, filename);
    return exports;
  };
}

/** V8 would run damaged code, so it is stored with its checksum. */
function checksumOf(code: Buffer): Buffer {
  return Buffer.from(Uint32Array.of(crc32(code)).buffer);
}

function readCache(path: string): Buffer | undefined {
  try {
    const stored = readFileSync(path);
    const code = stored.subarray(0, -Uint32Array.BYTES_PER_ELEMENT);
    return checksumOf(code).equals(stored.subarray(code.length)) ? code : undefined;
  } catch {
    return undefined;
  }
}

function save(script: Script, path: string): void {
  try {
    mkdirSync(FOLDER, { recursive: true, mode: 0o755 });
    const writeFileAtomic = plainRequire("write-file-atomic") as typeof WriteFileAtomic;
    const code = script.createCachedData();
    writeFileAtomic.sync(path, Buffer.concat([code, checksumOf(code)]), { mode: 0o644 });
  } catch {
    // A package that is read-only, or on a full disk, just starts more slowly.
  }
}
