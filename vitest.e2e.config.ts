import { defineConfig } from "vitest/config";

// These tests install and start other programs, so they run one file at a time, with long deadlines.
export default defineConfig({
  test: {
    include: ["test/e2e/**/*.test.ts"],
    fileParallelism: false,
    testTimeout: 180_000,
    hookTimeout: 900_000,
    // As in `npm test`, each test's stubs are undone after it.
    restoreMocks: true,
    unstubEnvs: true,
    setupFiles: ["test/support/real-timers.ts"],
  },
});
