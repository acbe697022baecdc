import { claudeCode } from "../agents/claude-code/wiring/wiring.ts";
import { codex } from "../agents/codex/wiring/wiring.ts";
import { pi } from "../agents/pi/wiring/wiring.ts";
import { jsonFile, SEAL, sealed } from "./files/seal.ts";
import { hookScript } from "./hook-command.ts";
import { HOOK_SCRIPT, LINK_FILE, type Link } from "./link.ts";
import type { Files, Wiring } from "./wiring.ts";

export const WIRINGS: readonly Wiring[] = [pi, codex, claudeCode];

/** Everything in our folder, sealed. The file that makes the agent load it comes last. */
export function folderFiles(wiring: Wiring, link: Link, folder: string): Files {
  const files = {
    // People keep their agents' homes in git, and this folder holds the token.
    ".gitignore": `# ${SEAL}\n*\n`,
    [LINK_FILE]: jsonFile(link),
    [HOOK_SCRIPT]: hookScript(link, folder, wiring.name),
    ...wiring.files(link, folder),
  };
  return Object.fromEntries(Object.entries(files).map(([name, text]) => [name, sealed(text)]));
}
