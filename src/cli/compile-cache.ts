/** Keeps V8's compiled code between runs, which Node 20 cannot do by itself. */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Script } from "node:vm";
import { cacheFileFor } from "./package-cache.ts";

/** Each is one large file of CommonJS. */
const CACHED = /^\.\.\/bundle\/|^@pydantic\/genai-prices$/;

const plainRequire = createRequire(import.meta.url);

/** A `require` for the bundles. `use` names what the code is run for, since each use compiles other functions. */
export function cachingRequire(use: string): (name: string) => unknown {
  return function require(name): unknown {
    if (!CACHED.test(name)) return plainRequire(name);
    const filename = plainRequire.resolve(name);
    const cache = cacheFileFor(filename, [use, process.version, process.arch].join("-"));
    const source = `(function (exports, require, __filename) {${readFileSync(filename, "utf8")}\n})`;
    const script = new Script(source, { filename, cachedData: cache.read() });
    if (script.cachedDataRejected !== false) cache.writeAtExit(() => script.createCachedData());
    const exports = {};
    script.runInThisContext()(exports, require, filename);
    return exports;
  };
}
