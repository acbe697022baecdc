/** What in Claude Code's settings switches our plugin's hooks off, or doubles them. */
import { join } from "node:path";
import { PLUGIN_ID, takesHttp } from "../claude-code.ts";
import { listAt, valueAt } from "../files/edits.ts";
import { readJson } from "../files/json-text.ts";
import type { Installation } from "../installation.ts";
import { hookUrl } from "../link.ts";
import {
  editCommand,
  fail,
  type Note,
  readSettings,
  type SettingsFile,
  type Surroundings,
  warn,
} from "./finding.ts";

const MANAGED = process.platform === "darwin" ? "Library/Application Support/ClaudeCode" : "etc/claude-code";

export function checkClaudeCode({ home, link }: Installation, { cwd, system }: Surroundings): Note[] {
  const notes: Note[] = [];
  const paths = [
    join(system, MANAGED, "managed-settings.json"),
    join(cwd, ".claude", "settings.local.json"),
    join(cwd, ".claude", "settings.json"),
    join(home, "settings.json"),
  ];
  // The earlier file wins.
  const files = [...new Set(paths)].map((path) => readSettings(path, readJson, notes));
  const managed = files[0] as SettingsFile;
  const off = ({ path }: SettingsFile, what: string, fix = editCommand(path)): void =>
    void notes.push(fail("hooks_off", `${path} ${what}.`, fix));
  const deciding = (...key: string[]): SettingsFile | undefined =>
    files.find(({ data }) => valueAt(data, key) !== undefined);

  const disabler = deciding("disableAllHooks");
  if (disabler?.data.disableAllHooks === true) off(disabler, "sets disableAllHooks");
  const chooser = deciding("enabledPlugins", PLUGIN_ID);
  if (chooser && valueAt(chooser.data, ["enabledPlugins", PLUGIN_ID]) === false) {
    const fix = chooser === files.at(-1) ? `claude plugin enable ${PLUGIN_ID}` : undefined;
    off(chooser, `disables ${PLUGIN_ID} under enabledPlugins`, fix);
  }
  if (managed.data.allowManagedHooksOnly === true) off(managed, "sets allowManagedHooksOnly");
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
