/** Whether our folder still holds what `install` would write today. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Note } from "../../core/agent/wiring.ts";
import { obstacles } from "../files/own-folder.ts";
import { folderFiles, type Installation } from "../installation.ts";
import { isOnPort } from "../link.ts";
import { readOnDemand } from "../on-demand.ts";
import { quoted } from "../shell.ts";
import { fail, warn } from "./finding.ts";

export function checkOwnFiles({ agent, folder, contents, link, state }: Installation): Note[] {
  const reinstall = `turnscope install ${agent.name}`;
  const wanted = folderFiles(agent, link ?? { url: "http://localhost" }, folder);
  const foreign = obstacles(contents, wanted).map((name) => join(folder, name));
  const [first] = foreign;
  if (first !== undefined) {
    const cause = `${foreign.join(", ")} was edited or is not Turnscope's, so what it does is unknown.`;
    return [
      warn("hooks_edited", cause, `mv ${foreign.map(quoted).join(" ")} "$(mktemp -d)" && ${reinstall}`),
    ];
  }
  const missing = Object.keys(wanted).find((name) => !contents.ours.has(name));
  if (missing || !link)
    return [fail("hooks_missing", `${join(folder, missing ?? "")} is missing.`, reinstall)];

  const notes: Note[] = [];
  if (isOnPort(link)) {
    const cause = `The hooks post to ${link.url}, where any program can get them and the token while the gateway is down.`;
    notes.push(warn("hooks_on_port", cause, reinstall));
  } else if (Object.entries(wanted).some(([name, text]) => contents.ours.get(name)?.text !== text)) {
    notes.push(
      warn("hooks_stale", `${folder} was written by another version, or for another path.`, reinstall),
    );
  }
  if ([...contents.ours.values()].some(({ isPrivate }) => !isPrivate)) {
    notes.push(
      warn("token_exposed", `Files in ${folder} can be read by others, and hold the token.`, reinstall),
    );
  }
  const gone = link.start?.find((path) => !existsSync(path));
  if (gone) notes.push(fail("hooks_stale", `The gateway cannot start, since ${gone} is gone.`, reinstall));
  else if (state && !readOnDemand(state)) {
    notes.push(
      fail("hooks_stale", `The gateway cannot start, since its settings in ${state} are gone.`, reinstall),
    );
  }
  return notes;
}
