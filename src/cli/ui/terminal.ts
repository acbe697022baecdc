import { printable as escapeControls } from "../../exporters/terminal-text.ts";
import { createMasker, type Masker } from "../../masking/masker.ts";

let masker: Masker | undefined;

/** Adds the user's own secrets to what `printable` masks. */
export function maskAlso(patterns: readonly RegExp[]): void {
  masker = createMasker({ patterns });
}

/** Makes text that came from outside safe to show: masked, on one line, and without terminal commands. */
export function printable(text: string): string {
  return escapeControls(masked(text));
}

export function printableLines(lines: readonly string[], prefix = ""): string {
  return lines.map((line) => `${printable(prefix + line)}\n`).join("");
}

export function masked(text: string): string {
  masker ??= createMasker();
  return masker.text(text);
}

export function write(stream: NodeJS.WritableStream, text: string): Promise<void> {
  return new Promise((resolve, reject) => {
    stream.write(text, (error) =>
      error ? reject(new Error(`cannot write the output: ${error.message}`)) : resolve(),
    );
  });
}

export { counted } from "../../exporters/figures.ts";

/** `eitherOf(["a", "b", "c"])` is "a, b or c". */
export const eitherOf = (words: string[]): string => words.join(", ").replace(/, (?=[^,]*$)/, " or ");
