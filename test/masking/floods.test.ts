import { expect, test } from "vitest";
import { createMasker } from "../../src/masking/masker.ts";
import { KEY_HEADER, RANDOM } from "./samples.ts";

const FLOODS = [
  ...[
    "token",
    "token=",
    'token="${',
    "token: a ",
    "secret_a=",
    "name: password\n",
    '"password": {',
    "<token>",
    "key\\",
  ],
  ...["a,password\n", "A  PASSWORD\n", "api_keys:\n - ", "password:|\n ", "password: <<A\n", 'login("a",'],
  ...["eyJ-", "://a:", "sk-", "Bearer ", "Basic A", ":5432:", `${KEY_HEADER}"`, "\u001b[mtoken=", "QUJDREVG"],
  ...[
    `${"QUJDREVG".repeat(5)}\n`,
    "docker login -u ",
    "echo | sudo ",
    "cat ",
    "<<A\n",
    '{"text":"',
    " ",
    "\\",
  ],
];

// Work that grew with the square of the length would outlast the test's deadline.
test.each(FLOODS)("a flood of %j is read to its end", (unit) => {
  const content = `${unit.repeat(100_000 / unit.length)}}\n\nghp_${RANDOM}`;
  const { value } = createMasker({ maxStringLength: 1e7 });
  expect(JSON.stringify(value({ path: ".vault-token", content }))).not.toContain(RANDOM);
});
