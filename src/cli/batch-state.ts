import { join } from "node:path";
import type { ScopeEvent } from "../core/events.ts";
import { ContentScreen } from "../pipeline/content-screen.ts";
import type { Snapshot } from "../scopes/index.ts";
import { privateDirectory, StateError } from "../state/directory.ts";
import { lockState } from "../state/lock.ts";
import { readIfPresent, removeDrafts, replaceFileSync } from "../state/private-file.ts";
import { readStored } from "../state/stored-json.ts";
import type { OutputFlags } from "./flags/output.ts";

const FORMAT = 1;

/** What `--state` carries from one run of a command to the next. */
export interface Carried<Own> {
  readonly format: number;
  snapshot?: Snapshot;
  /** The ATOF file that it has been writing, which the next run appends to. */
  atof?: string;
  /** The events of open sessions, for the tree and the page. */
  readonly waiting: Record<"tree" | "page", Record<string, ScopeEvent[]>>;
  own?: Own;
}

export interface BatchState<Own> {
  readonly carried: Carried<Own>;
  save(): void;
}

/** Each command has a folder of its own, so one directory can serve both, and a gateway too. It stays locked until exit. */
export function openBatchState<Own>(
  directory: string,
  command: string,
  { content, mask }: OutputFlags,
): BatchState<Own> {
  const folder = privateDirectory(directory, command);
  const lock = lockState(folder);
  process.once("exit", () => lock.release());
  removeDrafts(folder);
  const path = join(folder, "state.json");
  const stored = readStored<Carried<Own>>(path, FORMAT);
  if (!stored && readIfPresent(path) !== undefined) {
    throw new StateError(`${path} is damaged. Delete it to start again, which sends everything once more.`);
  }
  const carried = stored ?? { format: FORMAT, waiting: { tree: {}, page: {} } };
  // The pipeline screens the snapshot. These events go past it, straight to the outputs.
  const screen = new ContentScreen({ content, mask: { patterns: mask } });
  for (const sessions of Object.values(carried.waiting)) {
    for (const [key, events] of Object.entries(sessions))
      sessions[key] = events.map((event) => screen.event(event));
  }
  return { carried, save: () => replaceFileSync(path, JSON.stringify(carried)) };
}
