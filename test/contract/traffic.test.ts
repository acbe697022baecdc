import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseTime } from "../../src/core/time.ts";
import { expectInvariants } from "../support/invariants.ts";
import { FIXTURES, hookLogs, readHooks, recordings, trace } from "../support/recordings.ts";
import { isCall, play, readTraffic, timeline } from "../support/traffic.ts";
import { expectTokens, promptOf, tokensOf, tokensOfTruth } from "../support/truth.ts";

const callsOf = (traced) => traced.ends("llm").sort((a, b) => a.start.at - b.start.at);

function outcomeOf({ outcome, status, incomplete }) {
  if (incomplete?.includes("client")) return "interrupted";
  return outcome ?? (status === 200 && !incomplete ? "ok" : "error");
}

/** One scope for each request, in order, with its own status, outcome and tokens. */
function expectCalls(traced, { truth }, rows) {
  expectInvariants(traced.events);
  expect(traced.diagnostics).toEqual([]);
  const actual = callsOf(traced).map(({ start, metadata }) => ({
    model: start.model,
    status: metadata.http_status,
    outcome: metadata.outcome,
    tokens: tokensOf([metadata.usage]),
    firstToken: metadata.time_to_first_token_ms,
    inferred: start.metadata.inferred ?? metadata.inferred,
  }));
  const expected = truth.llm_calls.map((call, index) => {
    const { started_at, first_byte_at, response } = rows.filter(isCall)[index];
    const hasToken = /content_block_start|output_item\.|"delta":\{"(?:content|tool_calls)/.test(response);
    return {
      model: call.model,
      status: call.status,
      outcome: outcomeOf(call),
      tokens: tokensOfTruth([call]),
      firstToken: hasToken ? (parseTime(first_byte_at) - parseTime(started_at)) / 1000 : undefined,
    };
  });
  expect(actual).toEqual(expected);
  expectTokens(traced, truth.llm_calls);
}

function expectPlaces(traced, { agent, truth }) {
  for (const [index, { metadata }] of callsOf(traced).entries()) {
    const { turn_seq, attempt_index, prompt, subagent, kind, purpose } = truth.llm_calls[index];
    const title = `call ${index}`;
    if (agent === "pi") {
      expect([metadata.turn_seq ?? null, turn_seq === null ? null : metadata.attempt_index], title).toEqual([
        turn_seq,
        turn_seq === null ? null : attempt_index,
      ]);
    } else if (kind === "side" || purpose === "auxiliary") {
      expect([metadata.purpose, metadata.turn_seq], title).toEqual(["title", undefined]);
    } else if (![kind, purpose].includes("compaction")) {
      expect([promptOf(traced, metadata), metadata.subagent_id ?? null], title).toEqual([prompt, subagent]);
      expect(metadata.turn_seq, title).toBeDefined();
    }
  }
}

const shapeOf = (traced) =>
  ["run", "turn", "subagent", "tool"].map((role) =>
    traced
      .ends(role)
      .map(({ start, metadata: m }) =>
        [m.session_id, m.run_seq, m.attempt_index, m.turn_seq, start.toolCallId].join(),
      )
      .sort(),
  );

describe.each(recordings)("$name through the tap alone", async (recording) => {
  const rows = readTraffic(recording);
  const traced = await play(timeline(rows, []));

  test("gives each call, to the token", () => expectCalls(traced, recording, rows));

  test("gives the same events in chunks of one byte", async () => {
    expect((await play(timeline(rows, [], { chunkSize: 1 }))).events).toEqual(traced.events);
  });

  test("finds the subagents by the headers", () => {
    expect(callsOf(traced).map(({ metadata }) => metadata.subagent_id ?? null)).toEqual(
      recording.truth.llm_calls.map(({ subagent = null }) => subagent),
    );
  });
});

describe.each(hookLogs)("$title with its traffic", (log) => {
  const rows = readTraffic(log);
  const orders = [
    ["as recorded", {}],
    ["when hooks end each call before the tap does", { endDelay: 15_000 }],
    // Only pi's hooks bear their own times, and so can lag.
    ...(log.agent === "pi"
      ? [
          [
            "when the hooks lag behind whole calls",
            { hookDelay: log.name.includes("sessions") ? 30_000 : 1e6 },
          ],
        ]
      : []),
  ];

  describe.each([
    ["hooks", {}],
    ["hooks and transcripts", { transcripts: log.home }],
  ])("and %s", async (_, options) => {
    const untapped = await trace(log.hooks, options);

    test.each(orders)("has each call once, in its place, %s", async (_, order) => {
      const traced = await play(timeline(rows, log.hooks, order), options);
      expectCalls(traced, log, rows);
      expectPlaces(traced, log);
      expect(shapeOf(traced)).toEqual(shapeOf(untapped));
    });
  });

  test("gives the same events when restored after every step", async () => {
    const steps = () => timeline(rows, log.hooks);
    const restarted = steps().flatMap((step) => [step, { play: (rig) => rig.restart() }]);
    expect((await play(restarted)).events).toEqual((await play(steps())).events);
  });
});

test("Codex's resent requests count as retries", async () => {
  const log = hookLogs.find(({ name }) => name === "codex/03-retry-and-fatal");
  const traced = await play(timeline(readTraffic(log), log.hooks));
  // By the notes of its truth.json: the last of prompt 4's nine failures was not tried again.
  expect(traced.ends("run").map(({ metadata }) => metadata.llm_retries)).toEqual([2, 2, 1, 0, 8, 0]);
});

test.each([
  ["with hooks", true],
  ["alone", false],
])("Claude Code's hint headers name each call's prompt and purpose, %s", async (_, withHooks) => {
  const directory = join(FIXTURES, "claude-code/extra/gateway-hint-headers");
  const rows = readTraffic({ directory });
  const traced = await play(timeline(rows, withHooks ? readHooks(join(directory, "hooks.jsonl")) : []));
  expectInvariants(traced.events);
  const prompts = [...new Set(rows.map(({ headers }) => headers["x-claude-code-prompt-id"]))].filter(Boolean);
  expect(callsOf(traced).map(({ metadata: m }) => [m.run_seq, m.subagent_id, m.purpose])).toEqual(
    rows.map(({ headers }) =>
      headers["x-claude-code-compaction"]
        ? [withHooks ? undefined : expect.anything(), undefined, "compaction"]
        : [prompts.indexOf(headers["x-claude-code-prompt-id"]), headers["x-claude-code-agent-id"], undefined],
    ),
  );
});
