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
  new Ledger(openDatabase(state), "http://one").accept(session, [SPAN], "v1");

  const database = openDatabase(state);
  const [one, other] = ["http://one", "http://other"].map((url) => new Ledger(database, url));

  expect([...one.spanIdsOf(session)]).toEqual([SPAN]);
  expect([...one.stamps()]).toEqual([[sessionKey(session), "v1"]]);
  expect([one.spanIdsOf({ ...session, tenant: "t" }).size, other.spanIdsOf(session).size]).toEqual([0, 0]);
  expect(statSync(statePath(state, "store")).mode & 0o777).toBe(0o600);
});
