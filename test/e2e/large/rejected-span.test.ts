import { describe, expect, test } from "vitest";
import { CLAUDE, scratch, turnscope } from "../../cli/running.ts";
import { json, mockCollector, spansIn } from "../../exporters/support/collector.ts";

describe.each([
  ["replay", CLAUDE],
  ["import", "--agent-home", "fixtures/claude-code/05-stop-hook-reentry/agent-home"],
])("%s --state", (...command) => {
  test.each(["400", "partialSuccess"])("moves past a span that is rejected by %s", async (manner) => {
    const taken: string[] = [];
    let [isKeyWrong, bad] = [true, ""];
    const { url, requests, spans } = await mockCollector((response, index) => {
      const ids = spansIn(requests[index].body).map(({ spanId }) => spanId);
      bad ||= ids[1];
      const good = isKeyWrong ? [] : ids.filter((id) => id !== bad);
      const rejectedSpans = ids.length - good.length;
      if (rejectedSpans > 0 && manner === "400") return json(400)(response, index);
      taken.push(...good);
      json(200, { partialSuccess: { rejectedSpans } })(response, index);
    });
    const args = [...command, "--state", scratch(), "--otlp", url, "--close"];

    expect((await turnscope(args)).code).toBe(1);
    const offered = new Set(spans().map(({ spanId }) => spanId));
    isKeyWrong = false;
    expect(await turnscope(args)).toMatchObject({ code: 1, stderr: expect.stringContaining("(1 lost)") });
    expect([...taken, bad].sort()).toEqual([...offered].sort());

    requests.length = 0;
    expect([(await turnscope(args)).code, requests]).toEqual([0, []]);
  });
});
