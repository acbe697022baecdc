/** Plans the installing and uninstalling of one agent. Nothing is written until the plan is applied. */
import { existsSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { z } from "zod";
import { parseJson } from "../core/json.ts";
import type { Change } from "./files/changes.ts";
import { type Contents, contentsOf, folderChanges, removeEmpty } from "./files/own-folder.ts";
import { jsonFile, sealed } from "./files/seal.ts";
import { LINK_FILE, type Link } from "./link.ts";
import type { Wiring } from "./wiring.ts";
import { folderFiles } from "./wirings.ts";

export const RECORD_FILE = "install.json";

/** It names no path to remove, so a forged one can do no harm. */
const recordSchema = z.object({
  /** How many folders above ours the install had to make. */
  madeFolders: z.int().min(0).max(3),
  originals: z.record(z.string(), z.string()),
});

export interface Plan {
  readonly changes: readonly Change[];
  /** Entries of our folder that stay, since we did not write them as they are. */
  readonly kept: readonly string[];
  /** Call it after the changes. */
  tidy(): void;
}

export class Installation {
  readonly wiring: Wiring;
  readonly home: string;
  readonly folder: string;
  readonly contents: Contents;

  constructor(wiring: Wiring, home: string) {
    this.wiring = wiring;
    this.home = home;
    this.folder = join(home, wiring.folder);
    this.contents = contentsOf(this.folder);
  }

  /** What it was installed with, if it is installed. */
  get link(): Link | undefined {
    const { description: _, ...link } = (this.#read(LINK_FILE) ?? {}) as Link & { description?: string };
    return URL.canParse(link.url) ? link : undefined;
  }

  install(link: Link): Plan {
    const earlier = recordSchema.safeParse(this.#read(RECORD_FILE)).data;
    const { changes = [], originals = {} } =
      this.wiring.settings?.add(this.home, earlier?.originals ?? {}, link.gate) ?? {};
    const record = { madeFolders: earlier?.madeFolders ?? missingAbove(this.folder), originals };
    const files = { [RECORD_FILE]: sealed(jsonFile(record)), ...folderFiles(this.wiring, link, this.folder) };
    return {
      changes: [...folderChanges(this.folder, this.contents, files), ...changes],
      kept: [],
      tidy() {},
    };
  }

  /** Rewrites our folder for another link, and leaves the agent's own files and the record as they are. */
  relink(link: Link): Change[] {
    const changes = folderChanges(this.folder, this.contents, folderFiles(this.wiring, link, this.folder));
    return changes.filter(({ after }) => after !== undefined);
  }

  uninstall(): Plan {
    const { folder, home, wiring, contents } = this;
    const { madeFolders = 0, originals = {} } = recordSchema.safeParse(this.#read(RECORD_FILE)).data ?? {};
    const removals = folderChanges(folder, contents, {});
    return {
      changes: [...(wiring.settings?.remove(home, originals) ?? []), ...removals],
      kept: contents.others.map((name) => join(folder, name)),
      tidy(): void {
        for (const leftover of wiring.leftovers ?? []) removeEmpty(join(home, leftover));
        for (const { path } of removals) removeEmpty(dirname(path), relative(folder, path).split(sep).length);
        if (removals.length > 0) removeEmpty(dirname(folder), madeFolders);
      },
    };
  }

  #read(name: string): unknown {
    return parseJson(this.contents.ours.get(name)?.text ?? "");
  }
}

function missingAbove(folder: string): number {
  let count = 0;
  for (let above = dirname(folder); count < 3 && !existsSync(above); above = dirname(above)) count++;
  return count;
}
