/** Claude Code's transcripts: a file for each session, and beside it a folder of subagents and other model calls. */
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import type { Row, Transcripts } from "../../../core/agent/transcripts.ts";
import { asText } from "../../../transcripts/format.ts";
import { userHome } from "../../../transcripts/homes.ts";
import { fileBeside, isCopy, isSubagentFile, ownerOf, subagentFilesOf } from "./files.ts";
import { ClaudeReader } from "./reader.ts";

const isOwnRow = (row: Row): boolean =>
  "parentUuid" in row ||
  "leafUuid" in row ||
  row.type === "file-history-snapshot" ||
  (typeof row.type === "string" && typeof row.sessionId === "string" && !("payload" in row));

export const transcripts: Transcripts = {
  folders: ["projects"],
  otherPlaces(_, env) {
    if (!env || env.CLAUDE_CONFIG_DIR) return [];
    // Some versions of 1.0 kept their home here.
    return [join(env.XDG_CONFIG_HOME || join(userHome(env), ".config"), "claude")].filter(existsSync);
  },
  recognises: (rows) => rows.some(isOwnRow),
  // Some files hold only summaries of other sessions.
  isBookkeeping: (rows) => !rows.some((row) => row.message ?? row.cwd ?? row.attachment),
  idInName: (name) => /^(.+)\.jsonl$/.exec(name)?.[1],
  skipLine: /^\{"type":"(?:api-request-(?:blob|shape)|file-history-snapshot)"/,

  identify(path, rows) {
    if (isCopy(path)) return undefined;
    const cwd = asText(rows.find((row) => row.cwd)?.cwd);
    const owner = ownerOf(path);
    if (!isSubagentFile(basename(path)))
      return owner ? undefined : { sessionId: basename(path, ".jsonl"), isMain: true, cwd };
    const sessionId = owner ?? asText(rows.find((row) => row.sessionId)?.sessionId);
    return sessionId === undefined ? undefined : { sessionId, isMain: false, cwd };
  },

  relatedFiles: subagentFilesOf,
  subagentFile: fileBeside,
  reader: (context) => new ClaudeReader(context),
};
