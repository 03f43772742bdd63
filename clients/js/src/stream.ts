// Arrow's own reader takes the end of input for the end of the result. Framing the messages here
// tells a whole result from one that was cut, also when a proxy has ended the response politely.
import { Message } from "apache-arrow";
import { BroodError, cutShort, isProblem } from "./error.js";

const PREFIX_BYTES = 8;
const CONTINUATION = -1;
const MAX_ERROR_BYTES = 1 << 16;

export const END_OF_STREAM = Uint8Array.of(255, 255, 255, 255, 0, 0, 0, 0);

export function concatenate(parts: readonly Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

class ByteReader {
  readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
  #unread: Uint8Array = new Uint8Array();
  #failure: unknown;

  constructor(body: ReadableStream<Uint8Array>) {
    this.#reader = body.getReader();
  }

  /** Gives fewer bytes only if the body has ended or failed. */
  async takeUpTo(size: number): Promise<Uint8Array> {
    const parts = [];
    while (size > 0 && (this.#unread.length > 0 || (await this.#refill()))) {
      const part = this.#unread.subarray(0, size);
      this.#unread = this.#unread.subarray(part.length);
      size -= part.length;
      parts.push(part);
    }
    return concatenate(parts);
  }

  async take(size: number): Promise<Uint8Array> {
    const bytes = await this.takeUpTo(size);
    if (bytes.length < size) throw cutShort(this.#failure);
    return bytes;
  }

  /** Hangs up, which makes the server cancel the query. */
  async close(): Promise<void> {
    await this.#reader.cancel().catch(() => undefined);
  }

  async #refill(): Promise<boolean> {
    try {
      const { value } = await this.#reader.read();
      this.#unread = value ?? new Uint8Array();
      return value !== undefined;
    } catch (failure) {
      this.#failure = failure;
      return false;
    }
  }
}

/** A query that fails in mid-stream leaves a line of JSON where the next message would be. */
function errorFromLine(line: Uint8Array): BroodError {
  try {
    const { error } = JSON.parse(new TextDecoder().decode(line)) as { error: unknown };
    return isProblem(error) ? new BroodError(error) : cutShort();
  } catch (cause) {
    return cutShort(cause);
  }
}

/** The messages of an Arrow IPC stream, the schema first. Returns only if the stream was whole. */
export async function* readMessages(body: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = new ByteReader(body);
  try {
    for (;;) {
      const prefix = await reader.take(PREFIX_BYTES);
      const words = new DataView(prefix.buffer);
      if (words.getInt32(0, true) !== CONTINUATION) {
        throw errorFromLine(concatenate([prefix, await reader.takeUpTo(MAX_ERROR_BYTES)]));
      }
      const header = await reader.take(words.getUint32(4, true));
      if (header.length === 0) break;
      yield concatenate([prefix, header, await reader.take(Message.decode(header).bodyLength)]);
    }
    // Reading to the end lets the connection be used again.
    await reader.takeUpTo(1);
  } finally {
    await reader.close();
  }
}
