/** Whether Codex will run our hooks, and only once. */

import { join } from "node:path";
import type { Doctor, Link, Loading, Note, Surroundings } from "../../../core/agent/wiring.ts";
import {
  fail,
  hooksDoubled,
  hooksOff,
  readSettings,
  type SettingsFile,
  warn,
} from "../../../wiring/doctor/finding.ts";
import { valueAt } from "../../../wiring/files/edits.ts";
import { readJson } from "../../../wiring/files/json-text.ts";
import { readToml } from "../../../wiring/files/toml-text.ts";
import { EVENTS, handlersIn, isOurs } from "./hooks.ts";
import { CodexSettings, type InstalledHook } from "./settings.ts";

const REINSTALL = "turnscope install codex";

const PROBLEMS: readonly [InstalledHook["status"], kind: typeof fail, code: string, what: string][] = [
  ["stale", fail, "hooks_stale", "is not the one that this version writes"],
  ["untrusted", fail, "hooks_untrusted", "is not trusted, so Codex skips it without a word"],
  ["disabled", fail, "hooks_off", "is disabled under hooks.state"],
  ["outdated", warn, "hooks_stale", "runs, but was written by another version or for another policy"],
];

export const doctor: Doctor = { check, switches };

function switches({ home, cwd }: Surroundings): Note[] {
  const notes: Note[] = [];
  const required = readSettings("/etc/codex/requirements.toml", readToml, notes);
  const configs = [...new Set([home, join(cwd, ".codex")])].map((folder) =>
    readSettings(join(folder, "config.toml"), readToml, []),
  );
  for (const file of [...configs, required]) {
    const feature = ["hooks", "codex_hooks"].find((name) => valueAt(file.data, ["features", name]) === false);
    if (feature) notes.push(hooksOff(file, `sets features.${feature} to false`));
  }
  if (required.data.allow_managed_hooks_only === true)
    notes.push(hooksOff(required, "sets allow_managed_hooks_only"));
  return notes;
}

function check(surroundings: Surroundings, link?: Link): Loading {
  const { home, cwd } = surroundings;
  const notes: Note[] = [];
  const layer = (folder: string): [SettingsFile, SettingsFile] => [
    readSettings(join(folder, "hooks.json"), readJson, notes),
    readSettings(join(folder, "config.toml"), readToml, notes),
  ];
  const [hooks, config] = layer(home);
  if (notes.length > 0) return { notes: notes.map((note) => ({ ...note, status: "fail" })) };
  const project: SettingsFile[] = join(cwd, ".codex") === home ? [] : layer(join(cwd, ".codex"));

  const settings = new CodexSettings(home);
  const ours = settings.ours(link?.gate);
  function note(kind: typeof fail, code: string, events: string[], cause: (named: string) => string): void {
    const named = events.length === EVENTS.length ? "every event" : events.join(", ");
    if (events.length > 0) notes.push(kind(code, cause(named), REINSTALL));
  }
  const countOf = (event: string): number => ours.filter((hook) => hook.event === event).length;
  const missing = EVENTS.filter((event) => countOf(event) === 0);
  const doubled = EVENTS.filter((event) => countOf(event) > 1);
  note(fail, "hooks_missing", missing, (named) => `Codex has no hook of ours for ${named}.`);
  note(warn, "hooks_doubled", doubled, (named) => `Our hook is there twice for ${named}.`);
  for (const [status, kind, code, what] of PROBLEMS) {
    const events = ours.filter((hook) => hook.status === status).map(({ event }) => event);
    // A doubled hook has its note already.
    const affected = kind === fail ? events.filter((event) => !doubled.includes(event)) : events;
    note(kind, code, affected, (named) => `Our hook for ${named} ${what}.`);
  }

  notes.push(...switches(surroundings));
  const flaw = settings.flaw();
  if (flaw) notes.push(hooksOff(hooks, `has ${flaw}, which makes Codex ignore the whole file`, REINSTALL));

  for (const file of [hooks, config, ...project]) {
    const posts = handlersIn(file.data).some(
      (handler) =>
        JSON.stringify(handler.value).includes("/hooks/codex") || (project.includes(file) && isOurs(handler)),
    );
    if (posts) notes.push(hooksDoubled(file));
  }
  return { notes };
}
