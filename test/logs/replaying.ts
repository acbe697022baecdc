import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { eventsOf, scratch, turnscope } from "../cli/running.ts";
import { jsonl } from "./reading.ts";

/** Writes each log into a folder, and gives the paths. */
export function saved(logs: Record<string, unknown[] | string | Buffer>, folder = scratch()): string[] {
  return Object.entries(logs).map(([name, content]) => {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, Array.isArray(content) ? jsonl(content) : content);
    return path;
  });
}

/** Runs a command, and gives the ended scopes by role, in the order of their starts. */
export async function traced(args: string[], stdin: unknown[] | string | Buffer = "") {
  const result = await turnscope([...args, "--atof", "-"], Array.isArray(stdin) ? jsonl(stdin) : stdin);
  const events = eventsOf(result.stdout);
  const ends = new Map(
    events.filter((event) => event.scope_category === "end").map((end) => [end.uuid, end]),
  );
  const scopes = events
    .filter((event) => event.scope_category === "start")
    .sort((a, b) => a.timestamp.localeCompare(b.timestamp))
    .map(({ uuid, parent_uuid, name, data }) => ({
      uuid,
      parent_uuid,
      name,
      data,
      ...ends.get(uuid)?.metadata,
    }));
  const all = (role: string) => scopes.filter((scope) => scope.scope_role === role);
  const tokens = () => all("llm").map(({ usage }) => usage && [usage.input_tokens, usage.output_tokens]);
  return { ...result, all, tokens };
}

export const replayed = (stdin: unknown[] | string | Buffer, ...flags: string[]) =>
  traced(["replay", "-", ...flags], stdin);
