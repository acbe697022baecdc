/** Where Claude Code keeps a session's subagents. */
import { basename, dirname, join } from "node:path";
import { filesBelow, statOf } from "../../../transcripts/home-directory.ts";

const SUBAGENT_FILE = /^(?:workflow-)?agent-(.+)\.jsonl$/;
const SIDE_CALLS_FILE = "calls.jsonl.record";
/** Files that were replaced or are being filled, and the history that a side chat was given. */
const COPY = /\.superseded-|\.filling\.jsonl$|aside_chat-.*-history\.jsonl$/;
const REPLACED_FOLDER = /\.superseded-[^\\/]*(?=[\\/]subagents[\\/])/;

export const subagentIdOf = (path: string): string | undefined => SUBAGENT_FILE.exec(basename(path))?.[1];

export const isSubagentFile = (name: string): boolean => SUBAGENT_FILE.test(name) || name === SIDE_CALLS_FILE;

/** Whether another file holds the same rows. */
export function isCopy(path: string): boolean {
  if (COPY.test(basename(path))) return true;
  return REPLACED_FOLDER.test(path) && statOf(path.replace(REPLACED_FOLDER, "")) !== undefined;
}

/** The session whose folder of subagents holds the file. */
export function ownerOf(path: string): string | undefined {
  return /([^\\/]+)[\\/]subagents[\\/]/.exec(path.replace(REPLACED_FOLDER, ""))?.[1];
}

const folderOf = (mainPath: string): string =>
  join(dirname(mainPath), basename(mainPath, ".jsonl"), "subagents");

export const subagentFilesOf = (mainPath: string): string[] =>
  filesBelow(folderOf(mainPath), ({ name }) => isSubagentFile(name) && !isCopy(name));

/** Older versions, and sessions over SSH, keep a subagent's file beside its session's. */
export const fileBeside = (id: string, path: string): string =>
  join(dirname(path), `agent-${basename(id)}.jsonl`);

/** Whether a subagent that was started in the file at `path` has a file of its own. */
export function hasOwnFile(id: string, path: string): boolean {
  const beside = fileBeside(id, path);
  const name = basename(beside);
  if (statOf(join(folderOf(path), name)) ?? statOf(beside)) return true;
  return subagentFilesOf(path).some((file) => basename(file) === name);
}

/** Whether the session's folder has a file for the model calls that compact it. Older versions write none. */
export function recordsCompactions(mainPath: string): boolean {
  return subagentFilesOf(mainPath).some(
    (file) => basename(file) === SIDE_CALLS_FILE || subagentIdOf(file)?.startsWith("acompact-"),
  );
}
