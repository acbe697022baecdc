/** What in Claude Code's settings switches our plugin's hooks off, or doubles them. */

import type { Doctor, Loading, Note, Surroundings } from "../../../core/agent/wiring.ts";
import {
  editCommand,
  hooksOff,
  readSettings,
  type SettingsFile,
  warn,
} from "../../../wiring/doctor/finding.ts";
import { type KeyPath, listAt, valueAt } from "../../../wiring/files/edits.ts";
import { readJson } from "../../../wiring/files/json-text.ts";
import { managedPaths, ownPaths } from "./settings.ts";
import { PLUGIN_ID } from "./wiring.ts";

const readAll = (paths: readonly string[], notes: Note[] = []): SettingsFile[] =>
  paths.map((path) => readSettings(path, readJson, notes));

/** The file whose value for a key holds, if that is `value`. */
function setter(files: readonly SettingsFile[], key: KeyPath, value: boolean): SettingsFile | undefined {
  const file = files.find(({ data }) => valueAt(data, key) !== undefined);
  return valueAt(file?.data, key) === value ? file : undefined;
}

export const doctor: Doctor = { check, switches };

function switches({ home, cwd }: Surroundings): Note[] {
  const managed = readAll(managedPaths());
  const disabler = setter([...managed, ...readAll(ownPaths(home, cwd))], ["disableAllHooks"], true);
  const limiter = setter(managed, ["allowManagedHooksOnly"], true);
  return [
    ...(disabler ? [hooksOff(disabler, "sets disableAllHooks")] : []),
    ...(limiter ? [hooksOff(limiter, "sets allowManagedHooksOnly")] : []),
  ];
}

function check(surroundings: Surroundings): Loading {
  const notes = switches(surroundings);
  const managed = readAll(managedPaths(), notes);
  const files = [...managed, ...readAll(ownPaths(surroundings.home, surroundings.cwd), notes)];

  const chooser = setter(files, ["enabledPlugins", PLUGIN_ID], false);
  if (chooser) {
    const fix = chooser === files.at(-1) ? `claude plugin enable ${PLUGIN_ID}` : undefined;
    notes.push(hooksOff(chooser, `disables ${PLUGIN_ID} under enabledPlugins`, fix));
  }
  const barrier = marketplaceBarrier(managed);
  if (barrier) notes.push(hooksOff(barrier, 'does not allow plugins with {"source": "skills-dir"}'));
  for (const { path, data } of files) {
    if (!/\/hooks\/claude-code|turnscope\/hook\.sh/.test(JSON.stringify(data.hooks ?? {}))) continue;
    notes.push(warn("hooks_doubled", `${path} has hooks that post to a gateway too.`, editCommand(path)));
  }
  return { notes };
}

/** The file that keeps plugins under `skills/` from loading. The lists of several files add up. */
function marketplaceBarrier(managed: readonly SettingsFile[]): SettingsFile | undefined {
  const listing = (key: string): SettingsFile | undefined =>
    managed.find(({ data }) =>
      listAt(data, [key]).some((entry) => valueAt(entry, ["source"]) === "skills-dir"),
    );
  const strict = managed.find(({ data }) => data.strictKnownMarketplaces);
  return listing("blockedMarketplaces") ?? (listing("strictKnownMarketplaces") ? undefined : strict);
}
