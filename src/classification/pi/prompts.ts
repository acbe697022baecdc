/** pi writes attached files and a skill's text into the message, ahead of what the user typed. */
const FILE = /^<file name="([^"\n]*)">/;
const SKILL = /^<skill name="([^"\n]+)" location="[^"\n]*">\n/;

/** The prompt as it was typed, such as `/skill:review the parser` or `Summarise this @notes.md`. */
export function typedPrompt(message: string | undefined): string | undefined {
  if (!message?.startsWith("<")) return message;
  const skill = SKILL.exec(message)?.[1];
  const skillEnd = skill ? message.indexOf("\n</skill>") : -1;
  if (skillEnd !== -1)
    return `/skill:${skill} ${message.slice(skillEnd + "\n</skill>".length).trim()}`.trim();

  const files: string[] = [];
  let rest = message;
  for (let file = FILE.exec(rest); file; file = FILE.exec(rest)) {
    const end = /<\/file>(?:\n|$)/.exec(rest);
    if (!end) break;
    files.push(`@${file[1]}`);
    rest = rest.slice(end.index + end[0].length);
  }
  // The words come first, since a title shows only the beginning.
  return files.length === 0 ? message : [rest.trim(), ...files].join(" ").trim();
}
