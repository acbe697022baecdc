import { InvalidArgumentError } from "commander";

/** A parser for `--port`. 0 picks a free port, which not every command can use. */
export function toPort(lowest: 0 | 1): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= lowest && Number(text) < 2 ** 16) return Number(text);
    throw new InvalidArgumentError(`A port is a number from ${lowest} to 65535.`);
  };
}
