/** Finds every copy of our extension that pi could load from one scope, the user's or a project's. */
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { parseJson } from "../../../core/json.ts";
import { readIfPresent } from "../../../state/private-file.ts";
import type { SettingsFile } from "../../../wiring/doctor/finding.ts";
import { listAt, valueAt } from "../../../wiring/files/edits.ts";
import { type Answer, isIgnored, isPattern, passes } from "./extension-filters.ts";

export interface Candidate {
  readonly path: string;
  readonly loads: Answer;
  /** Why it does not load, or why we cannot tell. */
  readonly because: string;
  /** The file that makes it so. */
  readonly file: string;
}

const isKind = (path: string, kind: "isFile" | "isDirectory"): boolean =>
  existsSync(path) && statSync(path)[kind]();
const textsAt = (data: unknown, ...path: string[]): string[] =>
  listAt(data, path).filter((entry) => typeof entry === "string");

export const mentions = (path: string, text: string): boolean =>
  isKind(path, "isFile") && readIfPresent(path)?.includes(text) === true;

/** What a folder names as its extensions, by its manifest or its index file. */
function entryPoints(folder: string): string[] {
  const manifest = parseJson(readIfPresent(join(folder, "package.json")) ?? "");
  const present = (names: string[]): string[] =>
    names.map((name) => resolve(folder, name)).filter(existsSync);
  const named = present(textsAt(manifest, "pi", "extensions"));
  return named.length > 0 ? named : present(["index.ts", "index.js"]).slice(0, 1);
}

/** Also gives what pi passes over in the folder. */
function discover(folder: string): Candidate[] {
  if (!isKind(folder, "isDirectory")) return [];
  const own = entryPoints(folder);
  const [index] = own;
  function judge(path: string, name: string): Candidate {
    if (index) return skipped(path, `${index} is there, so pi looks at nothing beside it`, index);
    if (path === join(folder, name) && !/\.[jt]s$/.test(name))
      return skipped(path, "pi finds only .js and .ts files there", path);
    for (const file of [".gitignore", ".ignore", ".fdignore"].map((rules) => join(folder, rules))) {
      const ignored = isIgnored(name, readIfPresent(file) ?? "");
      if (ignored) return skipped(path, `a rule in ${file} hides it`, file);
      if (ignored === undefined) return doubted(path, `a rule in ${file} may hide it`, file);
    }
    return loaded(path);
  }
  const found = readdirSync(folder).flatMap((name) => {
    const entry = join(folder, name);
    if (name.startsWith(".") || name === "node_modules") return [];
    const paths = isKind(entry, "isDirectory") ? entryPoints(entry) : [entry];
    return paths.filter((path) => !own.includes(path)).map((path) => judge(path, name));
  });
  return [...own.map(loaded), ...found];
}

type Excuse = (path: string, because: string, file: string) => Candidate;
const loaded = (path: string): Candidate => ({ path, loads: true, because: "", file: path });
const skipped: Excuse = (path, because, file) => ({ path, loads: false, because, file });
const doubted: Excuse = (path, because, file) => ({ path, loads: undefined, because, file });

function filtered(candidate: Candidate, verdict: Answer, file: string): Candidate {
  if (candidate.loads === false || verdict === true) return candidate;
  if (verdict === false) return skipped(candidate.path, `a filter in ${file} excludes it`, file);
  return doubted(candidate.path, `a filter in ${file} may exclude it`, file);
}

/** What each of a scope's three routes leads to, in the order in which pi takes them. */
export function routesOf({ data, path: file }: SettingsFile, userHome: string): Candidate[][] {
  const base = dirname(file);
  const withHome = (entry: string): string => entry.replace(/(?<=^[!+-]?)~(?=$|\/)/, () => userHome);
  const pathOf = (entry: string): string => resolve(base, withHome(entry));
  const choose = (candidates: Candidate[], patterns: string[]): Candidate[] =>
    candidates.map((each) => filtered(each, passes(each.path, patterns.map(withHome), base), file));

  const packaged = listAt(data, ["packages"]).flatMap((entry) => {
    const source = String(valueAt(entry, ["source"]) ?? entry);
    const root = downloadOf(source, base) ?? pathOf(source);
    if (existsSync(root)) return inPackage(root, entry, file);
    const because = `${file} names that package, and pi has not installed it where expected`;
    return /turnscope/i.test(basename(root)) ? [doubted(source, because, file)] : [];
  });
  // `extensions` in the settings holds paths, and patterns that choose among them.
  const entries = textsAt(data, "extensions");
  const paths = entries.filter((entry) => !isPattern(entry)).map(pathOf);
  const listed = paths.flatMap((path) => (isKind(path, "isFile") ? [loaded(path)] : discover(path)));
  // Only patterns with a sign apply to the `extensions` folder.
  const signed = entries.filter((entry) => /^[!+-]/.test(entry));
  const discovered = discover(join(base, "extensions"));
  return [packaged, choose(listed, entries.filter(isPattern)), choose(discovered, signed)];
}

function inPackage(root: string, entry: unknown, file: string): Candidate[] {
  const own = isKind(root, "isFile") ? [root] : entryPoints(root);
  const patterns = textsAt(entry, "extensions");
  function chooses({ path }: Candidate): Answer {
    // Such an entry only amends the user's entry for the same package.
    if (valueAt(entry, ["autoload"]) === false) return undefined;
    if (valueAt(entry, ["extensions"]) === undefined) return true;
    return patterns.length > 0 && passes(path, patterns, root);
  }
  const candidates = own.length > 0 ? own.map(loaded) : discover(join(root, "extensions"));
  return candidates.map((candidate) => filtered(candidate, chooses(candidate), file));
}

/** Where pi keeps a package from npm or git. */
function downloadOf(source: string, base: string): string | undefined {
  const name = /^npm:(@?[^@]+)/.exec(source)?.[1];
  if (name) return join(base, "npm", "node_modules", name);
  if (!/^(?:git:|https?:|ssh:)/.test(source)) return undefined;
  const place = source.replace(/^(?:git:(?!\/\/))?(?:\w+:\/\/)?(?:[^@/]+@)?/, "").replace(":", "/");
  return join(base, "git", place.replace(/(?:\.git)?(?:@.*)?$/, ""));
}
