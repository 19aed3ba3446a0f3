import { defineConfig } from "vite";

const outDir = "../src/chainwf/built";
const rolldownOptions = { checks: { moduleLevelDirective: false } };

// A report is one file, so its script is built apart from the editor, in one piece.
const report = defineConfig({
  define: { "process.env.NODE_ENV": '"production"' },
  build: {
    outDir: `${outDir}/report`,
    emptyOutDir: true,
    rolldownOptions,
    lib: {
      entry: "src/report.tsx",
      formats: ["iife"],
      name: "report",
      fileName: () => "report.js",
      cssFileName: "report",
    },
  },
});
const editor = defineConfig({
  // The server may be reached under any path.
  base: "./",
  server: { proxy: { "/api": "http://127.0.0.1:8470" } },
  build: {
    outDir: `${outDir}/editor`,
    emptyOutDir: true,
    license: { fileName: "assets/licenses.txt" },
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1000,
    rolldownOptions,
  },
});

export default defineConfig(({ mode }) => (mode === "report" ? report : editor));
