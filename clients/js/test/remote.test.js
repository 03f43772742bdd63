import assert from "node:assert/strict";
import { test } from "node:test";
import { BroodConnection } from "@brood/client";
import { ALL_VALUES, EXPECTED_VALUES, FAILS_LATE } from "./support.js";
import { limited, owner, rows, token, url, value } from "./support.js";

const ENDLESS = "FROM range(1e15::BIGINT)";

test("values arrive exact and plain", async () => {
  assert.deepEqual(await rows(owner, ALL_VALUES), EXPECTED_VALUES);
  assert.equal(await value(owner, `SELECT ${2n ** 127n}::UHUGEINT`), 2n ** 127n);
  assert.deepEqual(await value(owner, "SELECT 'x'::UNION(n INTEGER, s VARCHAR)"), { s: "x" });
  assert.ok(Number.isNaN((await value(owner, "SELECT 'infinity'::TIMESTAMP")).getTime()));
});

test("parameters stay values", async () => {
  const moment = new Date("2001-02-03T04:05:06.789Z");
  for (const [type, sent] of [
    ["VARCHAR", `'; DROP TABLE t; -- "\\`],
    ["BIGINT", 9007199254740993n],
    ["HUGEINT", 2n ** 100n],
    ["DOUBLE", -Infinity],
    ["TIMESTAMPTZ", moment],
    ["INTEGER[]", [1, 2]],
    ["INTEGER", null],
  ]) {
    assert.deepEqual(await value(owner, `SELECT $1::${type}`, sent), sent);
  }
  assert.equal(await value(owner, "SELECT $1 ->> 'a'", { a: 1n }), "1");
  await assert.rejects(value(owner, "SELECT $1", undefined), /cannot send Undefined/);
  await assert.rejects(value(owner, "SELECT $1", new Map()), /cannot send Map/);
});

test("results without rows, and with repeated names", async () => {
  const { data } = await owner.evaluateQuery("SELECT 1 AS a, 'x' AS b WHERE false");
  assert.deepEqual([data.rowCount, data.columnNames(), data.toRows()], [0, ["a", "b"], []]);
  assert.throws(() => data.singleValue(), RangeError);
  assert.deepEqual(await rows(owner, "CREATE TABLE nothing (a INTEGER)"), []);
  assert.deepEqual(await rows(owner, "SELECT 1 AS a, 'x' AS a"), [{ a: 1, a_1: "x" }]);
  assert.deepEqual((await rows(owner, "FROM range(5000) t(i)")).at(-1), { i: 4999n });
});

test("an error has the server's words", async () => {
  const { status, err } = await owner.safeEvaluateQuery("SELECT * FROM missing");
  assert.deepEqual([status, err.sqlstate, err.status], ["error", "42P01", 400]);
  await assert.rejects(owner.evaluateStreamingQuery("SELEC 1"), { sqlstate: "42601" });
});

test("a failure after the first rows is an error", async () => {
  const { dataStream } = await owner.evaluateStreamingQuery(FAILS_LATE);
  assert.ok((await dataStream.next()).value.rowCount > 0);
  await assert.rejects(
    async () => {
      while (!(await dataStream.next()).done);
    },
    { name: "BroodError" },
  );
});

test("an endless result streams until its reader leaves or cancels", async () => {
  let count = 0;
  for await (const data of (await owner.evaluateStreamingQuery(ENDLESS)).dataStream) {
    assert.equal(data.value(0, 0), BigInt(count));
    if ((count += data.rowCount) > 10_000) break;
  }
  const controller = new AbortController();
  const { dataStream } = await owner.evaluateStreamingQuery(ENDLESS, controller);
  await dataStream.next();
  controller.abort();
  await assert.rejects(dataStream.next(), { name: "AbortError" });
  await assert.rejects(
    owner.evaluateQuery(`SELECT sum(hash(range)) ${ENDLESS}`, { signal: AbortSignal.timeout(50) }),
    { name: "TimeoutError" },
  );
});

test("a prepared query runs with one set of values after another", async () => {
  const double = await owner.prepareQuery("SELECT $1 * 2");
  assert.equal((await double.query(2)).data.singleValue(), 4);
  assert.equal((await (await double.send(3)).dataStream.next()).value.singleValue(), 6);
  await double.close();
});

test("queued queries run in order, and can be cancelled running or waiting", async () => {
  const running = owner.enqueueQuery(`SELECT sum(hash(range)) ${ENDLESS}`);
  const create = owner.enqueueQuery("CREATE TABLE queued AS SELECT $1 AS n", [7]);
  const waiting = owner.enqueueQuery("DROP TABLE queued");
  const read = owner.enqueueQuery("FROM queued");
  assert.ok(await owner.cancelQuery(waiting, "never mind"));
  await assert.rejects(owner.evaluateQueuedQuery(waiting), { message: "never mind" });
  await assert.rejects(owner.evaluateQuery("FROM queued"), { sqlstate: "42P01" });
  assert.ok(await owner.cancelQuery(running));
  assert.equal((await owner.safeEvaluateQueuedQuery(running)).err.name, "AbortError");
  assert.equal((await owner.evaluateQueuedQuery(read)).data.singleValue(), 7);
  assert.equal(await owner.cancelQuery(create), false);
  await assert.rejects(owner.evaluateQueuedQuery(read), RangeError);
});

test("a short-lived token reads on a replica, within its terms", async () => {
  await owner.evaluateQuery("CREATE DATABASE hidden");
  const terms = { databases: ["my_db"], limits: { max_rows: 10 } };
  const reader = await limited(terms, { database: "my_db", sessionHint: "ann" });
  const replica = await value(reader, "SELECT __md_duckling_id()");
  assert.match(replica, /\.rs\./);
  assert.equal(await value(reader, "SELECT __md_duckling_id()"), replica);
  await assert.rejects(reader.evaluateQuery("CREATE TABLE t (a INTEGER)"), { status: 403 });
  await assert.rejects(reader.evaluateQuery("FROM range(11)"), { name: "BroodError" });
  await assert.rejects(reader.createShortLivedToken(), { status: 403 });
  await assert.rejects(value(await limited(terms, { database: "hidden" }), "SELECT 1"), {
    status: 404,
  });
});

test("a refused token is replaced once, for all requests that wait", async () => {
  const tokens = ["stale", token];
  const renewing = BroodConnection.create({ url, token: async () => tokens.shift() });
  const answers = await Promise.all([1, 2, 3].map((n) => value(renewing, "SELECT $1", n)));
  assert.deepEqual(answers, [1, 2, 3]);
  const hopeless = BroodConnection.create({ url, token: () => "stale" });
  await assert.rejects(hopeless.evaluateQuery("SELECT 1"), { status: 401 });
});
