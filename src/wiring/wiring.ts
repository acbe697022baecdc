import type { Change } from "./files/changes.ts";
import type { GateSettings, Link } from "./link.ts";

/** File contents by their path in our folder. Each holds `SEAL`. */
export type Files = Record<string, string>;

/** What an agent's own files held before we edited them, where taking our edits out would not give it back. */
export type Originals = Record<string, string>;

export interface Launch {
  readonly args: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  /** Programs for this run alone, by their path in our folder. */
  readonly programs?: Files;
}

export interface LaunchContext {
  readonly folder: string;
  readonly home: string;
  /** The agent's executable, as a full path. */
  readonly program: string;
  readonly env: NodeJS.ProcessEnv;
  readonly gate?: GateSettings;
}

/** How one agent is made to post its hooks. `run` and `install` write the same folder, in different places. */
export interface Wiring {
  readonly name: "pi" | "codex" | "claude-code";
  readonly command: string;
  readonly npmPackage: string;
  readonly needsCurl: boolean;
  readonly versions: { readonly oldest: string; readonly verified: string };
  /** Where `install` puts our folder, from the agent's home. */
  readonly folder: string;
  /** What it needs there beside the link and the hook script. The names must not depend on the link. */
  files(link: Link, folder: string): Files;
  /** Wires one run, and switches off what `install` wired. */
  launch(args: readonly string[], context: LaunchContext): Launch;
  /** Empty folders that the agent makes for us, from its home. */
  readonly leftovers?: readonly string[];
  /** For an agent that does not find our folder by itself. */
  readonly settings?: {
    add(home: string, originals: Originals, gate?: GateSettings): { changes: Change[]; originals: Originals };
    remove(home: string, originals: Originals): Change[];
  };
}
