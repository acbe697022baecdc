import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { lockState } from "../../src/state/lock.ts";
import { rootOf } from "./scene.mjs";

/** Puts what a release stored back where it was made, until the test ends. */
export async function restore(release, name) {
  const root = rootOf(release, name);
  // Another checkout's tests may be using the same place.
  const lock = await vi.waitFor(() => lockState(`${root}.lock`), { timeout: 40_000, interval: 50 });
  const clear = () => rmSync(root, { recursive: true, force: true });
  onTestFinished(() => {
    clear();
    lock.release();
  });
  clear();
  const files = JSON.parse(readFileSync(`fixtures/stored/${release}/${name}.json`, "utf8"));
  for (const { path, mode, text } of files) {
    mkdirSync(dirname(join(root, path)), { recursive: true, mode: 0o700 });
    writeFileSync(join(root, path), text, { mode: Number.parseInt(mode, 8) });
  }
  return { root, files };
}
