// usage: plain-json.mjs [--out FILE] PATH
// The least that any tool must do: parses each line of a file, or of all .jsonl files in a folder, and with --out
// also stringifies and writes it. Prints the number of lines.
import { closeSync, openSync, readdirSync, readSync, statSync, writeSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { LineSplitter } from "../../dist/core/lines.js";

const { values, positionals } = parseArgs({ allowPositionals: true, options: { out: { type: "string" } } });
const [path] = positionals;
const files = statSync(path).isFile()
  ? [path]
  : readdirSync(path, { recursive: true }).flatMap((name) =>
      name.endsWith(".jsonl") ? [join(path, name)] : [],
    );
const out = values.out === undefined ? undefined : openSync(values.out, "w");

const chunk = Buffer.allocUnsafe(256 * 1024);
let lines = 0;
for (const file of files) {
  const descriptor = openSync(file, "r");
  const splitter = new LineSplitter();
  for (;;) {
    const length = readSync(descriptor, chunk);
    if (length === 0) break;
    let text = "";
    for (const line of splitter.push(chunk.subarray(0, length))) {
      const value = JSON.parse(line);
      if (out !== undefined) text += `${JSON.stringify(value)}\n`;
      lines++;
    }
    if (out !== undefined) writeSync(out, text);
  }
  closeSync(descriptor);
}
console.log(lines);
