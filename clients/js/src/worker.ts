// A classic worker that wraps DuckDB-Wasm's own. That one cannot send a header with its range
// requests, so this adds the token to those for an export, and to no others. It relies on the
// worker using XMLHttpRequest, which is why package.json pins the version.

interface WorkerOrder {
  script?: string;
  grant?: { url: string; token: string };
}

declare function importScripts(url: string): void;

{
  const tokens = new Map<string, string>();

  self.XMLHttpRequest = class extends XMLHttpRequest {
    override open(method: string, url: string | URL, isAsync = true): void {
      super.open(method, url, isAsync);
      const token = tokens.get(String(url));
      if (token) this.setRequestHeader("Authorization", `Bearer ${token}`);
    }
  };

  self.addEventListener("message", (event: MessageEvent<WorkerOrder>) => {
    const { script, grant } = event.data;
    if (script || grant) event.stopImmediatePropagation();
    if (script) importScripts(script);
    if (grant) tokens.set(grant.url, grant.token);
  });

  // A .wasm file that fails to load is only a rejection, which the page would never hear of.
  self.addEventListener("unhandledrejection", (event) => reportError(event.reason));
}
