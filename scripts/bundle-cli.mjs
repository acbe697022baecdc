// Bundles the command line. src/cli/launcher.ts says why.
import { copyFileSync, readFileSync, rmSync } from "node:fs";
import { basename, relative, sep } from "node:path";
import { build } from "esbuild";

const BUNDLED = ["commander", "zod"];
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

/** Code finds files from its own place, so each module keeps the URL that it has outside the bundle. */
const ownUrls = {
  name: "own-urls",
  setup(build) {
    const isModule = build.initialOptions.format === "esm";
    const base = isModule ? "import.meta.url" : 'require("node:url").pathToFileURL(__filename)';
    build.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const compiled = relative("src", path).replaceAll(sep, "/").replace(/\.ts$/, ".js");
      const contents = readFileSync(path, "utf8")
        // The launcher's `require` keeps a package's compiled code.
        .replace(/createRequire\(import\.meta\.url\)(?=\("@)/, (own) => (isModule ? own : "require"))
        .replaceAll("import.meta.url", `new URL("../${compiled}", ${base}).href`)
        // Only this form lets esbuild leave out the parts of zod that we do not use.
        .replace('import { z } from "zod"', 'import * as z from "zod"');
      return { loader: "ts", contents };
    });
  },
};

/** Importing one of Node's modules loads it and reads all its getters. Here a member is read when it is imported. */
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

/** commander loads this for subcommands that are programs of their own, and we have none. */
const noChildProcess = {
  name: "no-child-process",
  setup(build) {
    build.onLoad({ filter: /commander.lib.command\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace("require('node:child_process')", "undefined"),
    }));
  },
};

/** Over half of zod is its messages in other languages. English is imported apart from this list. */
const englishOnly = {
  name: "english-only",
  setup(build) {
    build.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: "export {};" }));
  },
};

/** Leaves out all commands but the named ones. */
const only = (...names) => ({
  name: "only",
  setup(build) {
    build.onResolve({ filter: /./ }, ({ path, kind, importer }) => {
      const isLeftOut =
        kind === "dynamic-import" &&
        basename(importer) === "commands.ts" &&
        !names.includes(basename(path, ".ts"));
      return isLeftOut ? { path, external: true } : undefined;
    });
  },
});

const bundle = (source, outfile, ...plugins) =>
  build({
    entryPoints: [`src/${source}.ts`],
    outfile,
    bundle: true,
    minify: true,
    platform: "node",
    format: outfile.endsWith(".cjs") ? "cjs" : "esm",
    // Code that is run from a cache cannot use `import()`.
    supported: { "dynamic-import": !outfile.endsWith(".cjs") },
    external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
    plugins: [...plugins, ownUrls, lazyBuiltins, noChildProcess, englishOnly],
    logLevel: "warning",
  });

for (const stale of ["dist/bundle", ".cache/compiled"]) rmSync(stale, { recursive: true, force: true });
await Promise.all([
  bundle("cli/launcher", "dist/bundle/turnscope.cjs", only()),
  bundle("cli/main", "dist/bundle/help.cjs", only()),
  bundle("cli/main", "dist/bundle/replay.cjs", only("replay")),
  bundle("cli/main", "dist/bundle/all.cjs"),
  bundle("replay/reader-thread", "dist/replay/reader-thread.js"),
]);
for (const name of BUNDLED) copyFileSync(`node_modules/${name}/LICENSE`, `dist/bundle/${name}.LICENSE`);
