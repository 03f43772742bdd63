// The HTTP API. The token is in a cookie that scripts cannot read.

export class ApiError extends Error {
  constructor(
    message: string,
    readonly details: { status?: number; sqlstate?: string; hint?: string; position?: number } = {},
  ) {
    super(message);
  }
}

/** Fired at the window when the server no longer accepts the cookie. */
export const SIGNED_OUT = "brood:signed-out";

/** Its refusal is an answer, and does not fire SIGNED_OUT. */
export const WHO_AM_I = "/v1/me";

/** The server takes the cookie only along with this header. */
const CONSOLE_HEADER = "Brood-Console";

/** A template whose values are percent-encoded. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export function parseError(text: string, status: number): ApiError {
  try {
    const body = JSON.parse(text) as { message: string };
    return new ApiError(body.message, { ...body, status });
  } catch {
    return new ApiError(`the server answered with status ${status}`, { status });
  }
}

interface Options {
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

export async function request(method: string, url: string, body?: object, options: Options = {}) {
  const response = await fetch(url, {
    method,
    body: body && JSON.stringify(body),
    signal: options.signal,
    headers: { [CONSOLE_HEADER]: "1", "Content-Type": "application/json", ...options.headers },
  }).catch((error: unknown) => {
    throw options.signal?.aborted ? error : new ApiError("the server cannot be reached");
  });
  if (response.ok) return response;
  if (response.status === 401 && url !== WHO_AM_I) dispatchEvent(new Event(SIGNED_OUT));
  throw parseError(await response.text(), response.status);
}

export async function call<T = unknown>(method: string, url: string, body?: object): Promise<T> {
  const response = await request(method, url, body);
  return (response.status === 204 ? undefined : await response.json()) as T;
}

export const get = <T>(url: string) => call<T>("GET", url);

/** Resolves to the path by which SQL reads the file. Unlike fetch, XHR reports progress. */
export function upload(file: File, onProgress: (part: number) => void, signal: AbortSignal) {
  return new Promise<string>((resolve, reject) => {
    const xhr = new XMLHttpRequest();
    xhr.open("POST", path`/v1/uploads?name=${file.name}`);
    xhr.setRequestHeader(CONSOLE_HEADER, "1");
    xhr.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    xhr.onerror = xhr.onabort = () => reject(new ApiError("the upload was interrupted"));
    xhr.onload = () => {
      if (xhr.status === 200) resolve((JSON.parse(xhr.responseText) as { path: string }).path);
      else reject(parseError(xhr.responseText, xhr.status));
    };
    signal.addEventListener("abort", () => xhr.abort());
    xhr.send(file);
  });
}

/** Hands a reply to the browser as a download. */
export async function save(response: Response, name: string) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}
