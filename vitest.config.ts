import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["test/e2e/**"],
    testTimeout: 60_000,
    // Many tests wait for a child process or a timer, so a worker more than there are cores keeps them all busy.
    maxWorkers: availableParallelism() + 1,
    // A worker loads the source and the recordings once, for all its files. So each test's stubs are undone after it.
    isolate: false,
    restoreMocks: true,
    unstubEnvs: true,
    setupFiles: ["test/support/real-timers.ts"],
  },
});
