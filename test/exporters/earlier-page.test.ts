import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { htmlExporter } from "../../src/index.ts";
import { scratch } from "../cli/running.ts";
import { session } from "../gateway/support/hooks.ts";
import { trace } from "../support/recordings.ts";

test("htmlExporter keeps an earlier page, unless it is the same or may be overwritten by one that is not empty", async () => {
  const folder = scratch();
  const write = (id?: string, overwrite?: boolean) =>
    trace(
      (id ? session(id) : []).map((hook) => ({ ...hook, ts: "2026-09-01T10:00:00Z" })),
      { exporters: [htmlExporter({ path: join(folder, "page.html"), overwrite })] },
    );
  const pages = () =>
    readdirSync(folder).map((name) => [
      name,
      /marker-[a-z]\b/.exec(readFileSync(join(folder, name), "utf8"))?.[0],
    ]);

  for (const id of ["marker-a", "marker-a", undefined]) await write(id);
  await write(undefined, true);
  expect(pages()).toEqual([["page.html", "marker-a"]]);
  await write("marker-b");
  await write("marker-c", true);
  expect(pages()).toEqual([
    ["page.1.html", "marker-a"],
    ["page.html", "marker-c"],
  ]);
});
