/**
 * Claude Code loads our folder as a plugin, so the token stays out of the user's settings. It finds an installed
 * one under `skills/`, and one given with `--plugin-dir` replaces that.
 */

import type { Wiring } from "../../../core/agent/wiring.ts";
import { jsonFile } from "../../../wiring/files/seal.ts";
import { failsClosed, hookWords, modeOf, scriptFiles } from "../../../wiring/hook-command.ts";

export const PLUGIN_ID = "turnscope@skills-dir";

/** Not `WorktreeCreate`, whose hook replaces the built-in, nor `MessageDisplay`, which fires for each delta. */
const EVENTS = [
  ...["SessionStart", "Stop", "SessionEnd"],
  ...["UserPromptSubmit", "UserPromptExpansion", "PreToolUse", "PermissionRequest", "PermissionDenied"],
  ...["PostToolUse", "PostToolUseFailure", "PostToolBatch", "SubagentStart", "SubagentStop", "StopFailure"],
  ...["PreCompact", "PostCompact", "Notification"],
];

/** 2.1.157 drops a plugin's whole file of hooks over one event that it does not know, so these have their own. */
const NEWER_EVENTS = ["Interrupt", "PostModelSwitch"];
const NEWER_FILE = "hooks/newer.json";

/**
 * It is posted while the model answers. It names each call by its id, so its scopes are the same if the next hook
 * overtakes it. Any other hook must be waited for, to keep its order and not be lost when the agent exits.
 */
const UNAWAITED_EVENT = "PostToolBatch";

export const wiring: Wiring = {
  command: "claude",
  npmPackage: "@anthropic-ai/claude-code",
  needsCurl: true,
  versions: { oldest: "2.1.157", verified: "2.1.358" },
  folder: "skills/turnscope",
  leftovers: ["plugins/data/turnscope-skills-dir", "plugins/data/turnscope-inline"],
  blindSpots: [
    { setting: /^(--bare|--safe-mode|CLAUDE_CODE_(SIMPLE|SAFE_MODE)=(1|true))$/, hides: "hooks" },
    { setting: /^--settings[ =].*"disableAllHooks"\s*:\s*true/s, hides: "hooks" },
    { setting: /^(--no-session-persistence|CLAUDE_CODE_SKIP_PROMPT_HISTORY=(1|true))$/, hides: ["cost"] },
  ],
  files(link, folder) {
    // Its http hooks are cheaper, but can post only to a port, which any program may take once the gateway is gone.
    function handlerFor(event: string): object {
      // With `args`, it starts no shell of its own.
      const [command, ...args] = hookWords(folder, event, link.gate);
      return {
        ...{ type: "command", command, args, timeout: modeOf(event).timeout },
        ...(event === UNAWAITED_EVENT && { async: true }),
        ...(failsClosed(event, link.gate) && { onFailure: "block" }),
      };
    }
    function hooksFile(events: readonly string[]): string {
      const hooks = events.map((event) => [event, [{ hooks: [handlerFor(event)] }]]);
      return jsonFile({ hooks: Object.fromEntries(hooks) });
    }
    return {
      ...scriptFiles(link, folder, "claude-code"),
      "hooks/hooks.json": hooksFile(EVENTS),
      [NEWER_FILE]: hooksFile(NEWER_EVENTS),
      ".claude-plugin/plugin.json": jsonFile({ name: "turnscope", hooks: `./${NEWER_FILE}` }),
    };
  },
  launch: (args, { folder }) => ({ args: [`--plugin-dir=${folder}`, ...args] }),
};
