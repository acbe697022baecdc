/** Where Claude Code's settings are. */
import { join } from "node:path";
import { entriesOf } from "../../../transcripts/home-directory.ts";

const MANAGED =
  process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";

/** An administrator's files. Here and below, the earlier file wins. */
export function managedPaths(): string[] {
  const dropIns = join(MANAGED, "managed-settings.d");
  const names = entriesOf(dropIns).flatMap(({ name }) => (/^[^.].*\.json$/.test(name) ? [name] : []));
  return [
    join(MANAGED, "managed-settings.json"),
    ...names.sort().map((name) => join(dropIns, name)),
  ].reverse();
}

/** The project's files and the user's. */
export function ownPaths(home: string, cwd: string): string[] {
  const project = ["settings.local.json", "settings.json"].map((name) => join(cwd, ".claude", name));
  return [...new Set([...project, join(home, "settings.json")])];
}
