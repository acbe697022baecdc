import { describe, expect, test } from "vitest";
import { receiptOf, sessionOf } from "../../src/store/receipts.ts";
import { hookLogs, imported, recordings, trace } from "../support/recordings.ts";
import { tokensOfTruth, visibleCalls } from "../support/truth.ts";
import { expectRooted, expectTotals, Scene, tokensIn, withRole } from "./scene.ts";

export const truthOf = (recording) => tokensOfTruth(visibleCalls(recording));
export const endsOf = ({ events }) => events.filter(({ kind }) => kind === "end");
export const wholeOf = async ({ agent, home }) => endsOf(await imported({ homes: { [agent]: home } }));
export const factsOf = (ends) =>
  withRole(ends, "llm", "tool")
    .map(({ start, at, metadata }) => [start.role, start.uuid, start.at, at, metadata.outcome].join())
    .sort();

export function deliver(scene, ends) {
  for (const end of ends) scene.ledger.accept(sessionOf(end.metadata), [receiptOf(end)]);
}

export function describeDelivery(isChosen, cuts) {
  describe.each(recordings.filter(isChosen))("$name", (recording) => {
    test("imports while the agent works send only what is final, with its root", async () => {
      const scene = new Scene(recording);
      const step = Math.ceil(scene.times.length / cuts);
      for (const cut of scene.times.filter((_, index) => index % step === step >> 1)) {
        scene.write(({ at }) => at <= cut).setClock(cut + 1000);
        await scene.import();
        expectRooted(scene.ends);
      }
      scene.write().setClock(scene.times.at(-1) + 60_000);
      await scene.import();
      const early = tokensIn(scene.ends);
      await scene.import({ close: true });

      const whole = await wholeOf(recording);
      expect(tokensIn(scene.ends)).toEqual(truthOf(recording));
      expect(factsOf(scene.ends)).toEqual(factsOf(whole));
      expectRooted(scene.ends);
      expectTotals(scene.ends);
      // A killed agent's files look like those of one at work.
      if (!/kill|sigint|sigterm/.test(recording.name)) expect(early).toEqual(truthOf(recording));
    });

    test("trimming a file at either end, and putting it back, repeats no call", async () => {
      const scene = new Scene(recording);
      const middle = scene.times[scene.times.length >> 1];
      await scene.write().import();
      await scene.write(({ at }) => at <= middle).import();
      await scene.write(({ at }, index) => index === 0 || at > middle).import();
      await scene.write().import();

      expect(tokensIn(scene.ends)).toEqual(truthOf(recording));
      expect(withRole(scene.ends, "tool")).toHaveLength(withRole(await wholeOf(recording), "tool").length);
      expectRooted(scene.ends);
    });

    test("what an outage cut off is sent by the next import, into the same traces", async () => {
      const scene = new Scene(recording).write();
      const whole = await wholeOf(recording);
      let room = whole.length >> 1;
      await scene.import({ accepts: () => room-- > 0 });
      await scene.import();

      expect(scene.ends.map(({ start }) => start.uuid).sort()).toEqual(
        whole.map(({ start }) => start.uuid).sort(),
      );
      expect(tokensIn(scene.ends)).toEqual(truthOf(recording));
      expectTotals(scene.ends);
    });

    test("a batch that was lost between two that arrived is sent later", async () => {
      const scene = new Scene(recording).write();
      let count = 0;
      await scene.import({ accepts: () => ++count % 5 < 3 });
      await scene.import();

      expect(tokensIn(scene.ends)).toEqual(truthOf(recording));
      expectRooted(scene.ends);
      expectTotals(scene.ends);
    });
  });

  describe.each(hookLogs.filter(isChosen))("after a gateway traced $title", (log) => {
    test("with its transcripts, an import sends nothing", async () => {
      const scene = new Scene(log).write();
      deliver(scene, endsOf(await trace(log.hooks, { transcripts: log.home })));
      expect((await scene.import()).map(({ start }) => `${start.role} ${start.name}`)).toEqual([]);
    });

    test("from hooks alone, an import sends the calls that it could not see", async () => {
      const scene = new Scene(log).write();
      const live = endsOf(await trace(log.hooks));
      deliver(scene, live);
      const sent = await scene.import();

      expect(tokensIn([...live, ...sent])).toEqual(truthOf(log));
      const joined = endsOf(await trace(log.hooks, { transcripts: log.home }));
      expect(withRole([...live, ...sent], "tool")).toHaveLength(withRole(joined, "tool").length);
      expectRooted(sent);
    });
  });
}
