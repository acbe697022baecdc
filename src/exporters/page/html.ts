import { messageOf, type Report } from "../../core/diagnostics.ts";
import type { ScopeEvent } from "../../core/events.ts";
import type { Exporter } from "../exporter.ts";
import { textExporter } from "../text-exporter.ts";
import { CLOSE_ROWS, loadFrame, OPEN_ROWS } from "./frame.ts";
import { PageFile } from "./page-file.ts";
import { RowWriter } from "./row-writer.ts";

export interface HtmlOptions {
  /** Replaced at shutdown by a file of mode 0600. */
  readonly path: string;
  /** Whether the page holds prompts, arguments, results and error text. Default false. */
  readonly content?: boolean;
}

/** A browser reads each block of rows as one string, and strings have a limit. */
const BLOCK_LENGTH = 4 * 2 ** 20;

/**
 * Writes all sessions into one page that works offline.
 *
 * @example
 * htmlExporter({ path: "trace.html", content: true });
 */
export function htmlExporter({ path, content = false }: HtmlOptions): Required<Exporter> {
  if (typeof path !== "string" || path === "") throw new TypeError("htmlExporter needs a path.");
  if (typeof content !== "boolean") throw new TypeError("htmlExporter's content must be true or false.");
  const file = new PageFile(path, loadFrame(content));
  const rows = new RowWriter(content);
  let report: Report = () => {};
  let blockLength = 0;
  let closing: Promise<void> | undefined;

  function textOf(event: ScopeEvent): string | undefined {
    const line = rows.lineOf(event);
    blockLength += line?.length ?? 0;
    if (blockLength < BLOCK_LENGTH) return line;
    blockLength = 0;
    return line + CLOSE_ROWS + OPEN_ROWS;
  }

  const lines = textExporter({
    name: "html",
    noun: "scopes of the page",
    open: () => ({ write: (bytes) => file.write(bytes), close: () => {} }),
    textOf,
  });

  async function finish(): Promise<void> {
    await lines.shutdown();
    if (rows.openScopes > 0) {
      const message = "Scopes were still open at shutdown, so the page lacks their sessions.";
      report({ code: "export_incomplete", message, count: rows.openScopes });
    }
    await file.publish().catch((error: unknown) => {
      report({ code: "export_failed", message: `Could not write the page: ${messageOf(error)}` });
    });
  }

  return {
    ...lines,
    open(given): void {
      report = given;
      lines.open(given);
    },
    shutdown: () => (closing ??= finish()),
  };
}
