import { expect, test } from "vitest";
import { fileInput } from "../../src/logs/input.ts";
import { hook, jsonl, linesOf, read } from "./reading.ts";

const TEXT = "2027-01-02T07:13:03.5Z";
const TIME = Date.parse(TEXT) * 1000;
const payload = hook(1);
const { hook_event_name: name, ...nameless } = payload;

test.each([
  ["any key", { when: TIME / 1e6, got: payload }],
  ["a JSON string", { time_ms: String(TIME / 1000), raw: `${JSON.stringify(payload)}\n` }],
  ["two envelopes", { "@timestamp": TEXT, message: { body: payload } }],
  [
    "an envelope that repeats the name",
    { timestamp: TEXT, hook_event_name: name, session_id: "s", data: payload },
  ],
  [
    "an envelope that took the name",
    { date: "2027-01-02", seen: 1, logged_at: TEXT, event: name, data: nameless },
  ],
  ["an odd time key", { stamped: TEXT, payload }],
  ["an inline time", { ...payload, _ts: TIME }],
  ["an inline time inside an envelope", { payload: { ...payload, timestamp: TEXT } }],
  ["a list in an object", { version: 1, events: [{ ts: TEXT, payload }] }],
])("finds the payload and time in %s", async (_, record) => {
  const { records, payloads, problems } = await read([jsonl([record])]);
  expect([payloads, problems]).toEqual([[payload], []]);
  expect(records[0]).toMatchObject({ time: TIME, timeInferred: false });
});

test.each([`${TEXT} `, `[${TEXT}] Stop: `, `${TIME / 1000}\t`])(
  "reads the time from the label %j",
  async (label) => {
    const { records, problems } = await read([label + jsonl([payload])]);
    expect([records, problems]).toMatchObject([[{ payload, time: TIME }], []]);
  },
);

test("a hook quoted in a tool's result is content", async () => {
  const outer = { ...payload, hook_event_name: "PostToolUse", tool_response: JSON.stringify(payload) };
  const native = { type: "tool_call", input: payload };
  const { payloads } = await read([jsonl([outer, { session_id: "p", event: native }])]);
  expect(payloads).toEqual([outer, { ...native, session_id: "p" }]);
});

test("pi's native events get the session id of their envelope", async () => {
  const path = "fixtures/pi/09-sessions/native-events.jsonl";
  const expected = linesOf(path).map(({ session_id, event }) => ({ ...event, session_id }));
  expect((await read([fileInput(path)])).payloads).toEqual(expected);
});

test("passes on the agent, the headers and the record kinds that were asked for", async () => {
  const lines = [
    { ts: TEXT, agent: "pi", headers: { a: "b", c: 1 }, payload },
    { kind: "timer", ts: TEXT },
  ];
  const { records } = await read([jsonl(lines)], { kinds: new Set(["timer"]) });
  expect(records).toMatchObject([
    { kind: "hook", agent: "pi" },
    { kind: "timer", time: TIME },
  ]);
  expect(records[0]?.headers).toEqual({ a: "b" });
});

const timesOf = async (values: unknown[], utcOffset?: string) => {
  const { records, problems } = await read([jsonl(values)], { utcOffset });
  return [records.map((record) => [record.time, record.timeInferred]), problems];
};

test("a log without times gets flagged ones, 1 ms apart", async () => {
  const start = Date.UTC(2000, 0, 1) * 1000;
  expect(await timesOf([payload, payload])).toEqual([
    [
      [start, true],
      [start + 1000, true],
    ],
    [],
  ]);
});

test("missing and unreadable times stay beside the real ones", async () => {
  expect(
    await timesOf([payload, { ts: TEXT, payload }, { ts: "02/01/2027", payload }, { ts: 12, payload }]),
  ).toEqual([
    [
      [TIME - 1, true],
      [TIME, false],
      [TIME + 1, true],
      [TIME + 2, true],
    ],
    ["3 time_unreadable", "4 time_unreadable"],
  ]);
});

test("a time with no zone is flagged and reported, unless the zone is given", async () => {
  const log = [{ ts: TEXT.slice(0, -1), payload }];
  expect(await timesOf(log)).toEqual([[[TIME, true]], ["1 time_without_zone"]]);
  expect(await timesOf(log, "+01:00")).toEqual([[[TIME - 3600e6, false]], []]);
});
