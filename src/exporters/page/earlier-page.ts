/** A page that is already at the path of a new one. */
import { createHash } from "node:crypto";
import { createReadStream, existsSync, realpathSync, renameSync, statSync } from "node:fs";
import { format, parse } from "node:path";
import { text } from "node:stream/consumers";
import { SIGNATURE } from "./frame.ts";

/** How a page begins that `command` made from files alone, and so might make again. */
export const signatureOf = (command: string): string =>
  `${SIGNATURE}\n<!-- Made by ${command} from files -->`;

export async function beginsWith(path: string, start: string): Promise<boolean> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  return (await text(createReadStream(path, { end: start.length - 1 }))) === start;
}

export const isPage = (path: string): Promise<boolean> => beginsWith(path, SIGNATURE);

export async function areEqual(one: string, other: string): Promise<boolean> {
  return statSync(one).size === statSync(other).size && (await digestOf(one)) === (await digestOf(other));
}

async function digestOf(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest("hex");
}

/** `trace.html` becomes `trace.1.html`, or takes the next number that is free. Gives its new path. */
export function moveAside(path: string): string {
  const real = realpathSync(path);
  const { dir, name, ext } = parse(real);
  for (let number = 1; ; number++) {
    const aside = format({ dir, name: `${name}.${number}`, ext });
    if (existsSync(aside)) continue;
    renameSync(real, aside);
    return aside;
  }
}
