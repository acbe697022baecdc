import { expect, test } from "vitest";
import { createMasker } from "../../../src/masking/masker.ts";
import { RANDOM } from "../../masking/samples.ts";

const FLOODS = [
  ...["token", "secret_a=", "name: password\n", "value: a name: token ", '"password": {', "<password>\n "],
  ...[
    "a,password\n",
    "A  PASSWORD\n",
    "api_keys:\n - ",
    "| password ",
    "password: <<A\n",
    "INSERT INTO t (password) VALUES ('a'),",
  ],
  ...["docker login -u ", "mysql -a ", "echo | sudo ", "vault login ", "IDENTIFIED BY ", ":5432:"],
  ...["\u001b[mtoken=", RANDOM, `${RANDOM}${RANDOM}\n`, "QUJDREVG", `${"QUJDREVG".repeat(5)}\n`],
  ...["cat ", "echo ", "<<A\n", "*** Add File: .env\n", " ", "\\", "1-", "a:"],
];

const PLACES: readonly ((flood: string) => unknown)[] = [
  (flood) => flood.split("\n"),
  (content) => [".vault-token", ".pgpass", ".env"].map((path) => ({ path, content })),
  (flood) => ({ command: `${flood}\ncat .env` }),
];

const SMALL = 4000;
const FACTOR = 16;

/** The least CPU time of a few tries, each with a text that masking has not seen. */
function work(unit: string, size: number): number {
  const { value } = createMasker({ maxStringLength: 1e7, maxValueSize: 1e7 });
  const tries = [1, 2, 3].map((attempt) => {
    const given = PLACES.map((place) => place(unit.repeat(size / unit.length + attempt)));
    const before = process.cpuUsage();
    value(given);
    const { user, system } = process.cpuUsage(before);
    return user + system;
  });
  return Math.min(...tries);
}

// Quadratic work would grow by the square of the factor. The floor is the coarsest step of a CPU clock.
test.each(FLOODS)("the work on a flood of %j grows in step with it", (unit) => {
  const small = Math.max(work(unit, SMALL), 1000);
  expect(work(unit, SMALL * FACTOR) / small).toBeLessThan(4 * FACTOR);
});
