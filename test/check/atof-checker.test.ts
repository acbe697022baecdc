import * as fc from "fast-check";
import { expect, test } from "vitest";
import { checkAtof } from "../support/check-atof.ts";

const common = { atof_version: "0.1", name: "n" };
const scope = (uuid: string, parent: string | null, side: string, timestamp: number | string) => ({
  ...common,
  kind: "scope",
  scope_category: side,
  uuid,
  parent_uuid: parent,
  timestamp,
  category: "agent",
  attributes: [],
});

const VALID: object[] = [
  scope("root", null, "start", "1970-01-01T01:00:00.000010+01:00"),
  scope("child", "root", "start", 10),
  { ...common, kind: "mark", uuid: "mark", parent_uuid: "child", timestamp: 15 },
  scope("child", "root", "end", 20),
  scope("root", null, "end", "1970-01-01T00:00:00.000020Z"),
];

const found = (events: unknown[]) => checkAtof(events).violations.map(({ line, rule }) => `${line} ${rule}`);
const changed = (changes: Record<number, object>) =>
  VALID.map((event, index) => ({ ...event, ...changes[index + 1] }));

test("accepts a valid stream in any order", () => {
  const expected = { events: 5, scopes: 2, marks: 1, violations: [], omitted: 0 };
  const orders = fc.shuffledSubarray(VALID, { minLength: 5 });
  fc.assert(
    fc.property(orders, (events) => void expect(checkAtof(events)).toEqual(expected)),
    { seed: 1 },
  );
});

test("accepts what a later minor version may add", () => {
  const novel = {
    atof_version: "0.7",
    category: "new",
    attributes: ["a.b", "remote"],
    category_profile: { x: 1 },
    extra: 1,
  };
  expect(found(changed({ 2: novel, 4: novel, 3: { parent_uuid: null } }))).toEqual([]);
});

test.each<Record<number, object>>([
  { 3: { parent_uuid: undefined } },
  { 1: { parent_uuid: undefined } },
  { 1: { parent_uuid: undefined }, 5: { parent_uuid: undefined } },
  { 2: { attributes: ["acme.GPU"] }, 4: { attributes: ["acme.GPU"] } },
  { 3: { name: "", category: null, category_profile: null, data: null, data_schema: null, metadata: null } },
  { 3: { timestamp: "1970-01-01t00:00:00.000015999z" } },
  { 1: { timestamp: "1969-12-31T23:00:00-01:00" } },
])("accepts what the spec allows: %o", (changes) => {
  expect(found(changed(changes))).toEqual([]);
});

test.each<[Record<number, object>, string[]]>([
  [{ 3: { kind: "span" } }, ["3 unknown_kind"]],
  [{ 3: { atof_version: "1.0" } }, ["3 bad_field"]],
  [{ 3: { uuid: "" } }, ["3 bad_field"]],
  [{ 3: { parent_uuid: "" } }, ["3 bad_field"]],
  [{ 4: { parent_uuid: undefined } }, ["4 end_differs"]],
  [{ 3: { name: 1 } }, ["3 bad_field"]],
  [{ 3: { timestamp: "1970-01-01T00:00:00" } }, ["3 bad_field"]],
  [{ 3: { timestamp: 15.5 } }, ["3 bad_field"]],
  [{ 3: { timestamp: "15" } }, ["3 bad_field"]],
  [{ 3: { attributes: null, scope_category: null } }, ["3 bad_field", "3 bad_field"]],
  [{ 3: { data: "text", metadata: [] } }, ["3 bad_field", "3 bad_field"]],
  [{ 3: { data_schema: { name: "a", version: 1 } } }, ["3 bad_field"]],
  [{ 3: { category: "custom" } }, ["3 missing_field"]],
  [{ 3: { category: "tool", category_profile: { tool_call_id: 1 } } }, ["3 bad_field"]],
  [
    { 2: { attributes: ["remote", "parallel"] }, 4: { attributes: ["Remote"] } },
    ["2 bad_field", "4 bad_field"],
  ],
  [{ 2: { attributes: ["a", "a"] }, 4: { category: undefined } }, ["2 bad_field", "4 missing_field"]],
  [{ 4: { scope_category: "stop" } }, ["2 missing_end", "4 bad_field"]],
  [
    { 4: { name: "m", category: "llm", attributes: ["remote"], parent_uuid: null } },
    Array(4).fill("4 end_differs"),
  ],
  [{ 3: { timestamp: 10 }, 4: { timestamp: 10 } }, ["4 end_not_after_start"]],
  [{ 3: { timestamp: 21 } }, ["3 outside_parent"]],
  [{ 2: { timestamp: 9 }, 4: { timestamp: 21 } }, ["2 outside_parent", "4 outside_parent"]],
  [{ 3: { parent_uuid: "mark" } }, ["3 missing_parent"]],
  [{ 3: { uuid: "root" } }, ["3 duplicate_uuid"]],
  [{ 1: { parent_uuid: "child" }, 5: { parent_uuid: "child" } }, ["1 parent_cycle"]],
])("%j gives %j", (changes, expected) => {
  expect(found(changed(changes))).toEqual(expected);
});

test("names lost and repeated lines", () => {
  expect(found(VALID.toSpliced(1, 1))).toEqual(["3 missing_start"]);
  expect(found([...VALID, ...VALID.slice(1, 4)])).toEqual([
    "6 duplicate_start",
    "7 duplicate_uuid",
    "8 duplicate_end",
  ]);
});

test("counts blank lines of text, and names those that are not objects", () => {
  const text = `\n${VALID.map((event) => JSON.stringify(event)).join("\r\n")}\n[]\n{"kind":`;
  expect(checkAtof(text).violations).toMatchObject([
    { line: 7, rule: "not_json" },
    { line: 8, rule: "not_json" },
  ]);
});
