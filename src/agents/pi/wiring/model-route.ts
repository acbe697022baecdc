import type { ModelRouter } from "../../../core/agent/wiring.ts";
import { InputError } from "../../../core/input-error.ts";
import { REDIRECT_VARIABLE } from "../extension/redirect.ts";

/** The extension decides for each provider. */
export const modelRoute: ModelRouter = {
  route(_, { env }) {
    const mode = env[REDIRECT_VARIABLE] || "match";
    if (!/^(?:match|force|off)$/.test(mode))
      throw new InputError(`${REDIRECT_VARIABLE} must be match, force or off`);
    return { launch: () => ({ args: [], env: { [REDIRECT_VARIABLE]: mode } }) };
  },
};
