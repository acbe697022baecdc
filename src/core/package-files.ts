import { fileURLToPath } from "node:url";

/** This file is two folders down in the sources, in `dist` and in the bundle alike. */
const ROOT = new URL("../../", import.meta.url);

/**
 * Where a file of this package is, given its path from the package's root. Other modules cannot go by their own
 * place, since the command line is bundled.
 */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(path, ROOT));
}
