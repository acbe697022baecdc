/** Where Claude Code's settings are, and whether they let an http hook through. */
import { join, resolve } from "node:path";
import { entriesOf, statOf } from "../../transcripts/home-directory.ts";
import { Refusal, readText } from "../files/changes.ts";
import { valueAt } from "../files/edits.ts";
import { readJson } from "../files/json-text.ts";
import { optionsIn } from "../model-routes/route.ts";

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

/** Each value of `--settings`, which is JSON or a path. */
function givenSettings(args: readonly string[]): string[] {
  return optionsIn(args).flatMap((arg, at) =>
    arg === "--settings" ? (args[at + 1] ?? []) : (/^--settings=(.*)/s.exec(arg)?.[1] ?? []),
  );
}

/**
 * A list of allowed URLs can hardly name a port that is chosen for one run, and the sandbox keeps http hooks from
 * loopback. Commands always work, so any doubt counts against http.
 */
export function allowsHttpHooks(args: readonly string[], home: string, cwd: string): boolean {
  try {
    return [...managedPaths(), ...givenSettings(args), ...ownPaths(home, cwd)].every((source) => {
      const path = /^\s*\{/.test(source) ? undefined : resolve(cwd, source);
      // A pipe can be read only once, and that must be by the agent.
      if (path && statOf(path)?.isFile() === false) return false;
      const text = path ? readText(path) : source;
      const settings = readJson(text ?? "", source);
      return settings.allowedHttpHookUrls === undefined && !valueAt(settings, ["sandbox", "enabled"]);
    });
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}
