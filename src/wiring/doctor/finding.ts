import { Refusal, readText } from "../files/changes.ts";
import { quoted } from "../shell.ts";

export interface Finding {
  /** An agent's name, `gateway` or `collector`. */
  readonly subject: string;
  readonly code: string;
  /** `fail` means that traces are lost or wrong. */
  readonly status: "ok" | "info" | "warn" | "fail";
  readonly cause: string;
  /** A shell command. Every `warn` and `fail` has one. */
  readonly fix?: string;
}

/** A finding whose subject the caller knows. */
export type Note = Omit<Finding, "subject">;

export const ok = (code: string, cause: string): Note => ({ code, status: "ok", cause });
export const info = (code: string, cause: string, fix?: string): Note => ({
  code,
  status: "info",
  cause,
  fix,
});
export const warn = (code: string, cause: string, fix: string): Note => ({
  code,
  status: "warn",
  cause,
  fix,
});
export const fail = (code: string, cause: string, fix: string): Note => ({
  code,
  status: "fail",
  cause,
  fix,
});

/** For what is the user's own choice, and so not ours to undo. The cause says what to change. */
export const editCommand = (file: string): string => `\${EDITOR:-vi} ${quoted(file)}`;

/** Where an agent's settings are looked for. */
export interface Surroundings {
  readonly cwd: string;
  readonly userHome: string;
}

export interface SettingsFile {
  readonly path: string;
  readonly data: Record<string, unknown>;
}

/** A missing file is empty. One that cannot be read is empty too, and adds a note. */
export function readSettings(
  path: string,
  parse: (text: string, file: string) => Record<string, unknown>,
  notes: Note[],
): SettingsFile {
  try {
    return { path, data: parse(readText(path) ?? "", path) };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    notes.push(
      warn(
        "settings_unreadable",
        `Cannot decide what the agent will load: ${error.message}.`,
        editCommand(path),
      ),
    );
    return { path, data: {} };
  }
}

export function hooksOff({ path }: SettingsFile, what: string, fix = editCommand(path)): Note {
  return fail("hooks_off", `${path} ${what}.`, fix);
}
