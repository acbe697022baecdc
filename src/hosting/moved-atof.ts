/** Scopes that were kept open may end in another ATOF file than they began in. That file needs their starts too. */
import { activitiesOf, type Gateway, recorderOf } from "../gateway/gateway.ts";
import { statePath } from "../state/layout.ts";
import { isOutOfRoom, readIfPresent, replaceFileSync } from "../state/private-file.ts";

/** Call it before the first hook. */
export function repeatStartsIfMoved(gateway: Gateway): void {
  const note = statePath(gateway.state, "atofNote");
  const [earlier, now] = [readIfPresent(note), gateway.atof ?? ""];
  if (earlier === now) return;
  const outputs = recorderOf(gateway)?.outputs;
  const file = outputs?.durable.find(({ name }) => name === "atof");
  if (outputs && earlier !== undefined) {
    for (const { start } of activitiesOf(gateway).flatMap(({ begun }) => begun))
      file?.export(start, outputs.cause);
  }
  try {
    replaceFileSync(note, now);
  } catch (error) {
    // A gateway starts on a full disk too.
    if (!isOutOfRoom(error)) throw error;
  }
}
