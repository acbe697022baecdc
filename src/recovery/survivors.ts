/** Finds a supervision's processes by a variable that they inherit, however they were detached. Needs Linux. */
import { readdir, readFile } from "node:fs/promises";

/** The id is in the name, so that a supervision inside another does not replace its mark. */
export const markOf = (supervision: string): string => `TURNSCOPE_SUPERVISION_${supervision}`;

export async function survivors(supervision: string): Promise<string[]> {
  // A process may end at any moment, or be another user's.
  const read = (pid: string, file: string): Promise<string> =>
    readFile(`/proc/${pid}/${file}`, "utf8").catch(() => "");
  const found: string[] = [];
  for (const pid of await readdir("/proc")) {
    if (!/^\d+$/.test(pid) || !(await read(pid, "environ")).includes(`${markOf(supervision)}=`)) continue;
    found.push(`process ${pid}: ${(await read(pid, "cmdline")).replaceAll("\0", " ").trim()}`);
  }
  return found;
}
