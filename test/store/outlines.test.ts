import { expect, test } from "vitest";
import { queryStore, updateStore } from "../../src/api/store.ts";
import { createMasker } from "../../src/masking/masker.ts";
import { maskObservation } from "../../src/masking/observations.ts";
import { openDatabase } from "../../src/store/open.ts";
import { pagesOf } from "../../src/store/repack.ts";
import { scratch } from "../cli/running.ts";
import { imported, recordings } from "../support/recordings.ts";
import { store } from "./storing.ts";

const SCOPES = "SELECT * FROM scope ORDER BY session, role, id";

test.each(recordings)(
  "the outlines of $name give the rows that its whole content gives",
  async ({ agent, home }) => {
    const homes = { [agent]: home };
    const whole = openDatabase(undefined);
    store(whole, "files", (await imported({ homes })).events);

    expect(await queryStore(SCOPES, { homes })).toEqual(whole.all(SCOPES));
  },
);

test("an outline has a result only if its call failed, and then masked", () => {
  const end = { type: "tool.end", output: { result: "ticket ACME-1" } };
  const signals = [
    { ...end, outcome: "ok" },
    { ...end, outcome: "error" },
  ];
  const masker = createMasker({ patterns: [/ACME-\d/] });
  const outline = maskObservation(masker, { source: "transcript", at: 1, signals }, "outline");

  expect(outline.signals.map(({ output }) => output)).toEqual([undefined, { result: "ticket [masked]" }]);
});

test("a first reading leaves the store packed", async () => {
  const state = scratch();
  const homes = Object.fromEntries(
    recordings.map(({ agent }) => [
      agent,
      recordings.filter((each) => each.agent === agent).map(({ home }) => home),
    ]),
  );
  await updateStore({ state, homes });
  const database = openDatabase(state);
  const pages = pagesOf(database);
  database.exec("VACUUM");

  expect(pagesOf(database)).toBe(pages);
  database.close();
});
