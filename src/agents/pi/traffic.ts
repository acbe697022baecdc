import type { ModelTraffic } from "../../core/agent/traffic.ts";

export const traffic: ModelTraffic = {
  // pi sends no ids of its own accord. Its extensions add them, as any other client may.
  callerOf({ header, body, labels }) {
    const seemsPi =
      header("x-nemo-relay-session-id") !== undefined || header("user-agent")?.startsWith("pi/");
    if (labels.agent === undefined ? !seemsPi : labels.agent !== "pi") return undefined;
    const asksForNothing = (body.max_tokens ?? body.max_completion_tokens) === 1;
    return {
      ...labels,
      hooksFollow: labels.sessionId !== undefined || undefined,
      purpose: asksForNothing ? "cache_warming" : undefined,
    };
  },
};
