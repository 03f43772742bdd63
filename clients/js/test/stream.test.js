// What a network or a proxy can do to an answer, with `fetch` standing in for them.
import assert from "node:assert/strict";
import { afterEach, test } from "node:test";
import { BroodConnection } from "@brood/client";
import { owner, rows, token, url } from "./support.js";

// Its last value looks like the marker that ends a stream.
const SQL = "SELECT 4294967295 AS n";
const realFetch = fetch;
const response = await fetch(`${url}/v1/sql`, {
  method: "POST",
  headers: { Authorization: `Bearer ${token}`, Accept: "application/vnd.apache.arrow.stream" },
  body: JSON.stringify({ sql: SQL }),
});
const whole = new Uint8Array(await response.arrayBuffer());

function answerWith(...chunks) {
  const pull = (stream) => (chunks.length > 0 ? stream.enqueue(chunks.shift()) : stream.close());
  globalThis.fetch = async () => new Response(new ReadableStream({ pull }));
}

afterEach(() => {
  globalThis.fetch = realFetch;
});

test("a stream may arrive a byte at a time", async () => {
  answerWith(...Array.from(whole, (byte) => Uint8Array.of(byte)));
  assert.deepEqual(await rows(owner, SQL), [{ n: 4294967295n }]);
});

test("a stream that is cut at any byte is an error", async () => {
  for (let length = 0; length < whole.length; length++) {
    answerWith(whole.slice(0, length));
    await assert.rejects(rows(owner, SQL), { sqlstate: "08006" }, `cut at ${length}`);
  }
});

test("giving up a stream hangs up, even before it was read", async () => {
  let hasHungUp = false;
  const start = (stream) => stream.enqueue(whole.slice(0, -8));
  const cancel = () => (hasHungUp = true);
  globalThis.fetch = async () => new Response(new ReadableStream({ start, cancel }));
  await (await owner.evaluateStreamingQuery(SQL)).dataStream.return();
  assert.ok(hasHungUp);
});

test("the server's last line becomes the error", async () => {
  const error = { message: "late failure", sqlstate: "22023" };
  answerWith(whole.slice(0, -8), new TextEncoder().encode(`\n${JSON.stringify({ error })}\n`));
  await assert.rejects(rows(owner, SQL), error);
});

test("a proxy's refusal and a lost network have clear errors", async () => {
  globalThis.fetch = async () => new Response("<h1>Bad Gateway</h1>", { status: 502 });
  await assert.rejects(rows(owner, SQL), { status: 502, message: /status 502/ });
  globalThis.fetch = () => Promise.reject(new TypeError("fetch failed"));
  await assert.rejects(rows(owner, SQL), { sqlstate: "08001" });
});

test("the session hint is sent, to the path under which a proxy serves Brood", async () => {
  let sent;
  globalThis.fetch = async (address, { body }) => {
    sent = [address, JSON.parse(body).session_hint];
    return new Response(whole);
  };
  await rows(BroodConnection.create({ url: `${url}/brood/`, token, sessionHint: "ann" }), SQL);
  assert.deepEqual(sent, [`${url}/brood/v1/sql`, "ann"]);
});
