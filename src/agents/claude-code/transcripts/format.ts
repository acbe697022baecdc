/** Claude Code's transcripts: a file for each session, and beside it a folder of subagents and other model calls. */
import { basename } from "node:path";
import { asText, type TranscriptFormat } from "../../../transcripts/format.ts";
import { fileBeside, isCopy, isSubagentFile, ownerOf, subagentFilesOf } from "./files.ts";
import { ClaudeReader } from "./reader.ts";

export const claudeCodeFormat: TranscriptFormat = {
  folders: ["projects"],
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
