import { describe, expect, test } from "vitest";
import {
  answer,
  completed,
  context,
  copied,
  count,
  event,
  exchange,
  idAt,
  meta,
  prompt,
  read,
  says,
  started,
  turn,
} from "./rollouts.ts";

const history = [...turn(1, "First", 100), ...turn(10, "Second", 200, 300)];
const source = [meta(0), ...history];
const forkOf = (at, from = 0) => meta(at, { forked_from_id: idAt(from) });
const childOf = (at, fields = {}) =>
  meta(at, { source: { subagent: { thread_spawn: { parent_thread_id: idAt(0) } } }, ...fields });
const numbered = (rows) => rows.map((row, ordinal) => ({ ...row, ordinal }));

describe("a copy counts in its source alone", () => {
  const own = turn(200, "Own", 400, 700);

  test.each([
    ["written at once", [forkOf(100), ...copied(source, 100), ...own]],
    [
      "written with long pauses",
      [forkOf(100), ...copied(source, 100, 2).slice(0, 1), ...copied(history, 100, 2), ...own],
    ],
    [
      "with its first times and no turn ids",
      [forkOf(100), ...history.filter(({ payload }) => !payload.turn_id), ...own],
    ],
    [
      "with counts again in the fork's own turn",
      [forkOf(100), ...copied(source, 100), ...own.toSpliced(3, 0, count(200, 100), count(200, 200, 300))],
    ],
    ["without the source's header", [forkOf(100), ...copied(history, 100), ...own]],
    ["in a fork that names no source", [meta(100), ...copied(source, 106), ...own]],
    ["in a subagent that names no fork", [childOf(100), ...copied(history, 100), ...own]],
    [
      "in a migrated subagent",
      numbered([childOf(100, { subagent_history_start_ordinal: 99 }), ...copied(source, 100), ...own]),
    ],
  ])("%s", async (_, fork) => {
    expect((await read(source, fork)).inputs).toEqual([100, 200, 400]);
  });

  test("and the fork's own turn may follow it with no pause", async () => {
    const fork = [forkOf(100), ...copied([...source, ...turn(100, "Own", 400, 700)], 100)];
    expect((await read(source, fork)).prompts).toEqual(["First", "Second", "Own"]);
  });

  test.each([
    ["later", 130],
    ["with the fork", 106],
  ])("where no turn has an id, and the next prompt comes %s", async (_, at) => {
    const old = [meta(0), ...exchange(1, "First", 100), ...exchange(10, "Second", 200, 300)];
    const { inputs, prompts } = await read(old, [
      meta(100),
      ...copied(old, 106),
      ...exchange(at, "Own", 400),
    ]);
    expect({ inputs, prompts }).toEqual({ inputs: [100, 200, 400], prompts: ["First", "Second", "Own"] });
  });
});

test("a migrated subagent that copied nothing keeps its work, though its turns have no ids", async () => {
  const child = numbered([
    childOf(100, { subagent_history_start_ordinal: 99 }),
    ...exchange(100, "Task", 400),
  ]);
  expect((await read(source, child)).inputs).toEqual([100, 200, 400]);
});

test("a fork that points at its source does not count the source's last call again", async () => {
  const fork = [
    meta(100, { forked_from_id: idAt(0), history_base: { thread_id: idAt(0) } }),
    started(100),
    prompt(100, "Own"),
    count(100.5, 200, 300),
    answer(103),
    count(103, 400, 700),
    completed(103),
  ];
  expect((await read(source, fork)).inputs).toEqual([100, 200, 400]);
});

describe.each([
  ["with ids", turn],
  ["without ids", exchange],
])("turns %s whose source is gone", (_, turnAt) => {
  const first = [meta(0), ...turnAt(1, "First", 100), ...turnAt(10, "Second", 100, 200)];
  const fork = (at, tokens, from = first) => [
    meta(at, { forked_from_id: from[0].payload.id }),
    ...copied(from, at),
    ...turnAt(at + 10, `Own ${at}`, tokens, tokens + 1000),
  ];

  test("count in the first fork that has them", async () => {
    const { inputs, prompts } = await read(fork(100, 400), fork(200, 500));
    expect(inputs).toEqual([100, 100, 400, 500]);
    expect(prompts).toEqual(["First", "Second", "Own 100", "Own 200"]);
  });

  test("do not bring with them the turns of an earlier source that is still there", async () => {
    expect((await read(first, fork(200, 500, fork(100, 400)))).inputs).toEqual([100, 100, 400, 500]);
  });
});

test("a subagent whose parent is gone shows that calls are missing, and does not take them for its own", async () => {
  const child = [
    childOf(100, { forked_from_id: idAt(0) }),
    ...copied(source, 100),
    ...turn(101, "Task", 400, 700),
  ];
  const { inputs, gaps } = await read(child);
  expect(inputs).toEqual([400]);
  expect(gaps).toHaveLength(1);
});

test("turns imported from another agent are no runs of Codex's", async () => {
  const imported = [started(0, "external-import-turn-1"), prompt(0, "Theirs"), answer(0), completed(0)];
  expect((await read([meta(0), ...imported, ...turn(5, "Own", 100)])).prompts).toEqual(["Own"]);
});

describe("a review", () => {
  const reviewed = (rows) => [
    meta(0),
    ...exchange(1, "First", 100),
    event(10, "entered_review_mode", { user_facing_hint: "current changes" }),
    ...rows,
    event(15, "exited_review_mode"),
    says(15, "assistant", "No findings."),
  ];

  test("with a rollout of its own counts there, and does not make the last call before it repeat", async () => {
    const forwarded = [prompt(10, "Review this."), prompt(10, "Review this."), count(13, 50)];
    const next = [prompt(20, "Next"), context(20), count(21, 100), answer(23), count(23, 200, 300)];
    const review = [meta(10, { source: { subagent: "review" } }), ...exchange(10.1, "Review this.", 50)];
    const { inputs, prompts } = await read([...reviewed(forwarded), ...next], review);
    expect(inputs).toEqual([100, 50, 200]);
    expect(prompts).toEqual(["First", "/review current changes", "Review this.", "Next"]);
  });

  test("that makes its requests in the same thread counts in it", async () => {
    const rows = [prompt(10, "Review this."), context(10), count(13, 50, 150)];
    expect((await read(reviewed(rows))).inputs).toEqual([100, 50]);
  });
});
