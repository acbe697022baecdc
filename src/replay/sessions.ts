/** The session files among a replay's inputs, which are read as `import` reads them. */
import { statSync } from "node:fs";
import type { Report } from "../core/diagnostics.ts";
import type { Input } from "../logs/input.ts";
import { SILENCE } from "../scopes/index.ts";
import { agentOfFile, findGivenSessions } from "../transcripts/given-files.ts";
import { type Portion, readPastSessions } from "../transcripts/past-reader.ts";
import type { ReplayPlan } from "./reader.ts";

export const isFile = ({ path }: Input): boolean => path !== undefined && statSync(path).isFile();

/** Whether the transcripts' reader can open it where it lies, and so find its subagents' files too. */
export const opensAsTranscript = (input: Input): boolean =>
  isFile(input) && agentOfFile(input.name) !== undefined;

/** Only session files are kept like this. */
export const isZstdSession = (input: Input): boolean =>
  input.name.endsWith(".zst") && opensAsTranscript(input);

/** `isWanted` is asked of each session's id. */
export function readSessionFiles(
  inputs: readonly Input[],
  { content, mask, earlier, awaitsMore }: ReplayPlan,
  { report, isWanted }: { report: Report; isWanted: (sessionId: string, path: string) => boolean },
): Iterable<Portion> {
  const paths = inputs.map(({ name }) => name);
  const { homes, sessions } = findGivenSessions(paths, report);
  return readPastSessions({
    homes,
    sessions: sessions.filter(({ sessionId, paths: [main = ""] }) => isWanted(sessionId, main)),
    content,
    mask,
    firstWithContent: 0,
    keepsState: earlier !== undefined,
    openAfter: awaitsMore ? Date.now() * 1000 - SILENCE.idleSession : undefined,
    earlier: earlier?.imported,
  });
}
