// A call is known by the agent's own id, so every source gives it the same uuid.
import { describe, expect, test } from "vitest";
import { hookLogs, imported, trace } from "../support/recordings.ts";

const uuidsOf = (traced, role, nameOf) =>
  new Map(
    traced
      .ends(role)
      .filter((end) => nameOf(end) !== undefined && !end.start.metadata.inferred?.startsWith("continuation"))
      .map((end) => [`${end.metadata.session_id} ${nameOf(end)}`, end.start.uuid]),
  );

const NAMES = {
  llm: ({ metadata }) => metadata.response_id,
  tool: ({ start }) => (start.name === "user_bash" ? undefined : start.toolCallId),
  subagent: ({ metadata }) => metadata.subagent_id,
};

describe.each(hookLogs)("$title", async ({ agent, hooks, home }) => {
  const alone = await trace(hooks);
  const joined = await trace(hooks, { transcripts: home });
  const fromFiles = await imported({ homes: { [agent]: home } });
  const uuids = (traced, role, keeps = (_end) => true) =>
    traced
      .ends(role)
      .filter(keeps)
      .map(({ start }) => start.uuid);

  test("gives each named call and subagent one uuid, from hooks, files or both", () => {
    for (const [role, nameOf] of Object.entries(NAMES)) {
      const all = Object.fromEntries(uuidsOf(joined, role, nameOf));
      for (const traced of [alone, fromFiles])
        expect(all).toMatchObject(Object.fromEntries(uuidsOf(traced, role, nameOf)));
    }
  });

  test("gives each call with tokens the same uuid, whether or not hooks are joined with its row", () => {
    const hasUsage = ({ metadata }) => metadata.usage !== undefined;
    expect(uuids(joined, "llm", hasUsage).sort()).toEqual(uuids(fromFiles, "llm", hasUsage).sort());
  });

  test("gives each run that is joined with its rows the uuid that they give", () => {
    expect(uuids(fromFiles, "run")).toEqual(expect.arrayContaining(uuids(joined, "run")));
  });
});
