/** pi's sessions: a file for each, in a folder that its settings may move. */
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Transcripts } from "../../../core/agent/transcripts.ts";
import { isObject } from "../../../core/json.ts";
import { asText } from "../../../transcripts/format.ts";
import { PiReader } from "./reader.ts";

const idInName = (name: string): string | undefined => /^[^_]+_(.+)\.jsonl$/.exec(name)?.[1];

function sessionDirSetting(home: string): string | undefined {
  try {
    return asText(JSON.parse(readFileSync(join(home, "settings.json"), "utf8")).sessionDir);
  } catch {
    // pi too goes on without settings that it cannot read.
    return undefined;
  }
}

export const transcripts: Transcripts = {
  folders: ["sessions"],
  isMovable: true,
  otherPlaces: (home, env) => [sessionDirSetting(home), env?.PI_CODING_AGENT_SESSION_DIR],
  recognises: (rows) =>
    rows.some((row) => row.type === "message" && isObject(row.message) && "timestamp" in row) ||
    // `pi --mode json` prints a session's header too, but then events, which have no ids.
    (rows[0]?.type === "session" && rows.every((row) => "id" in row && "timestamp" in row)),
  idInName,

  identify(path, rows) {
    const header = rows.find((row) => row.type === "session");
    const isPi = header || rows.some((row) => row.type === "message" && isObject(row.message));
    const sessionId = asText(header?.id) ?? idInName(basename(path));
    return isPi && sessionId ? { sessionId, isMain: true, cwd: asText(header?.cwd) } : undefined;
  },

  reader: (context) => new PiReader(context),
};
