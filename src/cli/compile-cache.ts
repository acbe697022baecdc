import { fileURLToPath } from "node:url";

/** Node 22 and later keep compiled code there, if they may write. Their default folder is shared with other users. */
export function cacheCompiledCode(): void {
  const modules = process.getBuiltinModule("node:module") as { enableCompileCache?(folder: string): void };
  modules.enableCompileCache?.(fileURLToPath(new URL("../../.cache/compiled", import.meta.url)));
}
