import { closeSync, fchmodSync, fstatSync, ftruncateSync, openSync, readSync, write } from "node:fs";
import { Socket } from "node:net";
import { promisify } from "node:util";

const writeSome = promisify(write);
const NEWLINE = Buffer.from("\n");
const PRIVATE = 0o600;

/** Takes whole lines, one write at a time. */
export interface Destination {
  write(lines: Buffer): Promise<void>;
  close(): void;
}

/** Appends to a private file. Throws at once if the file cannot be opened. */
export function fileDestination(path: string): Destination {
  const fd = openSync(path, "a+", PRIVATE);
  const stats = fstatSync(fd);
  if (stats.isFIFO()) return pipeDestination(fd);
  if (stats.isFile() && stats.uid === process.getuid?.()) fchmodSync(fd, PRIVATE);
  let mayBeTorn = stats.isFile();

  return {
    async write(lines: Buffer): Promise<void> {
      const bytes = mayBeTorn && endsMidLine(fd) ? Buffer.concat([NEWLINE, lines]) : lines;
      let written = 0;
      try {
        while (written < bytes.length) written += (await writeSome(fd, bytes, written)).bytesWritten;
        mayBeTorn = false;
      } catch (error) {
        // A full disk takes part of a write. The batch is reported as lost, so none of it may stay.
        mayBeTorn = stats.isFile();
        if (mayBeTorn && written > 0) ftruncateSync(fd, fstatSync(fd).size - written);
        throw error;
      }
    },
    close: () => closeSync(fd),
  };
}

/** A plain write to a full pipe would hold a thread, which keeps the process from exiting. */
function pipeDestination(fd: number): Destination {
  const pipe = new Socket({ fd, readable: false });
  return { ...streamDestination(pipe), close: () => void pipe.destroy() };
}

/** Writes to a stream that stays its owner's, and so is never ended. */
export function streamDestination(stream: NodeJS.WritableStream): Destination {
  return {
    write: (lines: Buffer) =>
      new Promise((resolve, reject) => {
        // A failed write also emits `error`, after the callback. Unheard, that would end the process.
        stream.once("error", reject);
        stream.write(lines, (error) => {
          if (!error || stream.listenerCount("error") > 1) stream.off("error", reject);
          if (error) reject(error);
          else resolve();
        });
      }),
    close: () => {},
  };
}

function endsMidLine(fd: number): boolean {
  const { size } = fstatSync(fd);
  const last = Buffer.alloc(1);
  return size > 0 && readSync(fd, last, 0, 1, size - 1) === 1 && !last.equals(NEWLINE);
}
