/** What in Claude Code's settings switches our plugin's hooks off, or doubles them. */
import { join } from "node:path";
import { PLUGIN_ID, takesHttp } from "../claude-code.ts";
import { listAt, valueAt } from "../files/edits.ts";
import { readJson } from "../files/json-text.ts";
import type { Installation } from "../installation.ts";
import { hookUrl } from "../link.ts";
import {
  editCommand,
  hooksOff,
  type Note,
  readSettings,
  type SettingsFile,
  type Surroundings,
  warn,
} from "./finding.ts";

const MANAGED = process.platform === "darwin" ? "Library/Application Support/ClaudeCode" : "etc/claude-code";

/** The managed file is first, and the earlier file wins. */
function settingsFiles(home: string, { cwd, system }: Surroundings, notes: Note[]): SettingsFile[] {
  const paths = [
    join(system, MANAGED, "managed-settings.json"),
    join(cwd, ".claude", "settings.local.json"),
    join(cwd, ".claude", "settings.json"),
    join(home, "settings.json"),
  ];
  return [...new Set(paths)].map((path) => readSettings(path, readJson, notes));
}

/** The settings that stop every hook, those of a `run` too. */
export function claudeCodeSwitches(home: string, surroundings: Surroundings): Note[] {
  const files = settingsFiles(home, surroundings, []);
  const managed = files[0] as SettingsFile;
  const disabler = files.find(({ data }) => data.disableAllHooks !== undefined);
  return [
    ...(disabler?.data.disableAllHooks === true ? [hooksOff(disabler, "sets disableAllHooks")] : []),
    ...(managed.data.allowManagedHooksOnly === true ? [hooksOff(managed, "sets allowManagedHooksOnly")] : []),
  ];
}

export function checkClaudeCode({ home, link }: Installation, surroundings: Surroundings): Note[] {
  const notes = claudeCodeSwitches(home, surroundings);
  const files = settingsFiles(home, surroundings, notes);
  const managed = files[0] as SettingsFile;
  const off = (file: SettingsFile, what: string, fix?: string): void =>
    void notes.push(hooksOff(file, what, fix));
  const deciding = (...key: string[]): SettingsFile | undefined =>
    files.find(({ data }) => valueAt(data, key) !== undefined);

  const chooser = deciding("enabledPlugins", PLUGIN_ID);
  if (chooser && valueAt(chooser.data, ["enabledPlugins", PLUGIN_ID]) === false) {
    const fix = chooser === files.at(-1) ? `claude plugin enable ${PLUGIN_ID}` : undefined;
    off(chooser, `disables ${PLUGIN_ID} under enabledPlugins`, fix);
  }
  const lists = (key: string): boolean =>
    listAt(managed.data, [key]).some((entry) => valueAt(entry, ["source"]) === "skills-dir");
  if (
    lists("blockedMarketplaces") ||
    (managed.data.strictKnownMarketplaces && !lists("strictKnownMarketplaces"))
  ) {
    off(managed, 'does not allow plugins with {"source": "skills-dir"}');
  }

  const limiter = deciding("allowedHttpHookUrls");
  if (limiter && link && takesHttp(link)) {
    const url = hookUrl(link, "claude-code");
    const allowed = files.flatMap(({ data }) => listAt(data, ["allowedHttpHookUrls"]));
    if (!allowed.some((pattern) => matchesUrl(String(pattern), url))) {
      off(limiter, `does not list ${url} in allowedHttpHookUrls`);
    }
  }
  for (const { path, data } of files) {
    if (!/\/hooks\/claude-code|turnscope\/hook\.sh/.test(JSON.stringify(data.hooks ?? {}))) continue;
    notes.push(warn("hooks_doubled", `${path} has hooks that post to a gateway too.`, editCommand(path)));
  }
  return notes;
}

/** `*` stands for any text. */
function matchesUrl(pattern: string, url: string): boolean {
  const parts = pattern.split(/\*+/).map((part) => part.replace(/[^\w]/g, "\\$&"));
  return new RegExp(`^${parts.join(".*")}$`).test(url);
}
