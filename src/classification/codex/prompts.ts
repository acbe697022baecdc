/** Tells what the user typed from what Codex and its editors add to a prompt. */

const INJECTED =
  /^\s*(?:# AGENTS\.md instructions|<(?:environment_context|user_instructions|user_action|user_shell_command|turn_aborted|subagent_notification|skill|hook_prompt|goal_context|codex_internal_context|recommended_plugins)[ >])/;
/** Editors and the desktop app put open tabs, selections and attachments before this heading. */
const REQUEST_HEADING = /^## My request(?: for Codex)?:/m;
/** Apps that drive Codex put their own instructions first. */
const APP_INSTRUCTIONS = /^\s*<(system[_-]instruction)>.*?<\/\1>/s;
const IMAGE_TAG = /<image(?: name=[^<>\n]*)?>\s*<\/image>/g;

/** Codex sends context and notices to the model as if the user had. */
export function isInjected(message: string | undefined): boolean {
  return message !== undefined && INJECTED.test(message);
}

export function typedText(prompt: string | undefined): string | undefined {
  if (prompt === undefined) return undefined;
  const heading = /^\s*[#<]/.test(prompt) ? REQUEST_HEADING.exec(prompt) : null;
  const request = heading ? prompt.slice(heading.index + heading[0].length) : prompt;
  const typed = request.replace(APP_INSTRUCTIONS, "").replace(IMAGE_TAG, "");
  return typed === prompt ? prompt : typed.trim() || prompt;
}
