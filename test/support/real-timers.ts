// Test files share a worker, so one's fake clock must not reach the next.
import { afterEach, vi } from "vitest";

afterEach(() => void vi.useRealTimers());
