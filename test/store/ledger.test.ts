import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { sessionKey } from "../../src/core/signals.ts";
import { statePath } from "../../src/state/layout.ts";
import { Ledger } from "../../src/store/ledger.ts";
import { openDatabase } from "../../src/store/open.ts";
import { scratch } from "../cli/running.ts";

const session = { agent: "codex", sessionId: "s" };
const SPAN = "a00102030405060f";

test("what a destination has accepted is known to the next command, and only of that destination and session", () => {
  const state = scratch();
  const first = new Ledger(openDatabase(state), "http://one");
  first.accept(session, [{ spanId: SPAN }]);
  first.stamp(session, "v1");

  const database = openDatabase(state);
  const [one, other] = ["http://one", "http://other"].map((url) => new Ledger(database, url));

  expect([...one.spanIdsOf(session)]).toEqual([SPAN]);
  expect([...one.stamps()]).toEqual([[sessionKey(session), "v1"]]);
  expect([one.spanIdsOf({ ...session, tenant: "t" }).size, other.spanIdsOf(session).size]).toEqual([0, 0]);
  expect(statSync(statePath(state, "store")).mode & 0o777).toBe(0o600);
});

test("a span that is taken back is due again, and so is its session", () => {
  const ledger = new Ledger(openDatabase(undefined), "http://one");
  ledger.accept(session, [{ spanId: SPAN }]);
  ledger.stamp(session, "v1");

  ledger.retract([SPAN]);

  expect([ledger.spanIdsOf(session).size, [...ledger.stamps().values()]]).toEqual([0, [""]]);
});
