/**
 * Claude Code loads our folder as a plugin, so the token stays out of the user's settings. It finds an installed
 * one under `skills/`, and one given with `--plugin-dir` replaces that.
 */
import { jsonFile } from "../files/seal.ts";
import { CURL_CONFIG, commandHandler, curlConfig, GATED_EVENT } from "../hook-command.ts";
import { headersOf, hookUrl, type Link, POST_TIMEOUT_SECONDS } from "../link.ts";
import type { Wiring } from "../wiring.ts";
import { allowsHttpHooks } from "./settings.ts";

export const PLUGIN_ID = "turnscope@skills-dir";

/** The first skips http hooks. The others complain in every mode when nothing listens. */
const COMMAND_EVENTS = ["SessionStart", "Stop", "SessionEnd"];

/** Not `WorktreeCreate`, whose hook replaces the built-in, nor `MessageDisplay`, which fires for each delta. */
const OTHER_EVENTS = [
  ...["UserPromptSubmit", "UserPromptExpansion", "PreToolUse", "PermissionRequest", "PermissionDenied"],
  ...["PostToolUse", "PostToolUseFailure", "PostToolBatch", "SubagentStart", "SubagentStop", "StopFailure"],
  ...["PreCompact", "PostCompact", "Notification"],
];

/** 2.1.157 drops a plugin's whole file of hooks over one event that it does not know, so these have their own. */
const NEWER_EVENTS = ["Interrupt", "PostModelSwitch"];
const NEWER_FILE = "hooks/newer.json";

function handlerFor(event: string, link: Link, folder: string): object {
  // An http hook could not tell the model why nothing judged its call.
  if (event === GATED_EVENT && link.gate) {
    return { ...commandHandler(folder, event), ...(link.gate.onFault === "block" && { onFailure: "block" }) };
  }
  if (COMMAND_EVENTS.includes(event) || !link.httpHooks) return commandHandler(folder, event);
  const url = hookUrl(link, claudeCode.name);
  return { type: "http", url, headers: headersOf(link), timeout: POST_TIMEOUT_SECONDS };
}

export const claudeCode: Wiring = {
  name: "claude-code",
  command: "claude",
  npmPackage: "@anthropic-ai/claude-code",
  needsCurl: true,
  versions: { oldest: "2.1.157", verified: "2.1.358" },
  folder: "skills/turnscope",
  leftovers: ["plugins/data/turnscope-skills-dir", "plugins/data/turnscope-inline"],
  files(link, folder) {
    function hooksFile(events: readonly string[]): string {
      const hooks = events.map((event) => [event, [{ hooks: [handlerFor(event, link, folder)] }]]);
      return jsonFile({ hooks: Object.fromEntries(hooks) });
    }
    return {
      [CURL_CONFIG]: curlConfig(link, claudeCode.name),
      "hooks/hooks.json": hooksFile([...COMMAND_EVENTS, ...OTHER_EVENTS]),
      [NEWER_FILE]: hooksFile(NEWER_EVENTS),
      ".claude-plugin/plugin.json": jsonFile({ name: "turnscope", hooks: `./${NEWER_FILE}` }),
    };
  },
  launch: (args, { folder, home }) => ({
    args: [`--plugin-dir=${folder}`, ...args],
    allowsHttpHooks: allowsHttpHooks(args, home, process.cwd()),
  }),
};
