/**
 * An agent's built-in OpenAI provider may take no header of ours, while its base URL is a public argument. It does
 * send the variable `OPENAI_PROJECT` as a header, so the token rides in front of the user's own project.
 */
export const PROJECT_VARIABLE = "OPENAI_PROJECT";
export const PROJECT_HEADER = "openai-project";

const PACKED = /^x-turnscope-token=(\S+) ?(.*)$/;

export function packProject(token: string, project: string): string {
  return `x-turnscope-token=${token} ${project}`.trim();
}

/** `undefined` for an ordinary project. `project` may be empty. */
export function unpackProject(value = ""): { token: string; project: string } | undefined {
  const [, token, project = ""] = PACKED.exec(value) ?? [];
  return token === undefined ? undefined : { token, project };
}
