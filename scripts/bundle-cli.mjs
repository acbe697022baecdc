// Replaces dist/cli/main.js with a bundle. Finding and loading some 200 modules took longer than a small replay.
import { copyFileSync, readFileSync, rmSync } from "node:fs";
import { relative, sep } from "node:path";
import { build } from "esbuild";

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

/** Code finds files from its own place, so each module keeps the URL that it has outside the bundle. */
const ownUrls = {
  name: "own-urls",
  setup(build) {
    build.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const compiled = relative("src", path).replaceAll(sep, "/").replace(/\.ts$/, ".js");
      const url = `new URL("../${compiled}", import.meta.url).href`;
      const contents = readFileSync(path, "utf8")
        .replaceAll("import.meta.url", url)
        // Only this form lets esbuild leave out the parts of zod that we do not use.
        .replace('import { z } from "zod"', 'import * as z from "zod"');
      return { loader: "ts", contents };
    });
  },
};

/**
 * Importing one of Node's modules reads all its getters, which loads parts that we never use. These members are
 * read only if they are imported.
 */
const lazyBuiltins = {
  name: "lazy-builtins",
  setup(build) {
    build.onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === "import-statement" ? { path, namespace: "builtin" } : undefined,
    );
    build.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => {
      const names = Object.keys(process.getBuiltinModule(path));
      const members = names.map((name) => `export const ${name} = /* @__PURE__ */ member("${name}");`);
      return {
        contents: `const member = (name) => process.getBuiltinModule("${path}")[name];
          export default /* @__PURE__ */ process.getBuiltinModule("${path}");
          ${members.join("\n")}`,
      };
    });
  },
};

/** Over half of zod is its messages in other languages. English is imported apart from this list. */
const englishOnly = {
  name: "english-only",
  setup(build) {
    build.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: "export {};" }));
  },
};

for (const stale of ["dist/bundle", ".cache/compiled"]) rmSync(stale, { recursive: true, force: true });
await build({
  entryPoints: { "cli/main": "src/cli/main.ts", "cli/reader-thread": "src/cli/reader-thread.ts" },
  outdir: "dist",
  chunkNames: "bundle/[name]-[hash]",
  bundle: true,
  splitting: true,
  platform: "node",
  format: "esm",
  external: Object.keys(dependencies).filter((name) => name !== "zod"),
  plugins: [ownUrls, lazyBuiltins, englishOnly],
  logLevel: "warning",
});
copyFileSync("node_modules/zod/LICENSE", "dist/bundle/zod.LICENSE");
