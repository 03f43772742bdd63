import { gzipSync } from "node:zlib";
import { defineConfig, type Plugin } from "vite";

const precompress: Plugin = {
  name: "precompress",
  enforce: "post",
  generateBundle(_, bundle) {
    for (const file of Object.values(bundle)) {
      if (!/\.(js|css)$/.test(file.fileName)) continue;
      const source = gzipSync(file.type === "chunk" ? file.code : file.source, { level: 9 });
      this.emitFile({ type: "asset", fileName: `${file.fileName}.gz`, source });
    }
  },
};

// The server embeds the files by name (src/api/console_files.c), so the names carry no hash.
function assetName({ names }: { names: string[] }): string {
  if (names[0]?.endsWith(".woff2")) return "inter.woff2";
  return names[0]?.endsWith(".css") ? "console.css" : "[name][extname]";
}

export default defineConfig(({ command }) => ({
  base: "/console/",
  logLevel: command === "build" ? "warn" : "info",
  plugins: [precompress],
  server: { proxy: { "/v1": process.env.BROOD_URL ?? "http://127.0.0.1:8433" } },
  build: {
    target: "es2022",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    modulePreload: false,
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1000,
    rollupOptions: { output: { entryFileNames: "console.js", assetFileNames: assetName } },
  },
}));
