import assert from "node:assert/strict";
import { test } from "node:test";
import { LocalDatabase } from "@brood/client/local";
import { ALL_VALUES, EXPECTED_VALUES, FAILS_LATE, limited, owner, rows, value } from "./support.js";

const local = LocalDatabase.create();

test("values are the same locally, and after a pull", async () => {
  assert.deepEqual(await rows(local, ALL_VALUES), EXPECTED_VALUES);
  await local.pull(owner, "everything", ALL_VALUES);
  assert.deepEqual(await rows(local, "FROM everything"), EXPECTED_VALUES);
  assert.equal(await value(local, "SELECT $1::BIGINT", 9007199254740993n), 9007199254740993n);
});

test("a pull replaces its table, unless it fails", async () => {
  const count = () => value(local, `SELECT count(*) FROM "odd ""name"`);
  await local.pull(owner, 'odd "name', "FROM range($1)", [5000]);
  assert.equal(await count(), 5000n);
  await assert.rejects(local.pull(owner, 'odd "name', FAILS_LATE), { name: "BroodError" });
  await assert.rejects(local.pull(owner, 'odd "name', "SELECT 1::UHUGEINT"));
  assert.equal(await count(), 5000n);
  await local.pull(owner, 'odd "name', "FROM range(0)");
  assert.equal(await count(), 0n);
});

test("an export joins with a pulled result and a local file, and is renewed", async () => {
  await owner.evaluateQuery("CREATE DATABASE shop");
  await owner.evaluateQuery("CREATE TABLE shop.sales AS SELECT 1 AS item, 3 AS amount");
  const reader = await limited({ databases: ["shop"] }, { database: "shop" });
  await local.attach(reader, "shop");
  await local.pull(reader, "prices", "SELECT 1 AS item, 10 AS price");
  await local.registerFile("names.csv", "item,name\n1,kettle\n");
  const join = `SELECT name, sum(amount * price) AS total
                FROM shop.sales JOIN prices USING (item) JOIN 'names.csv' USING (item) GROUP BY 1`;
  assert.deepEqual(await rows(local, join), [{ name: "kettle", total: 30n }]);

  await owner.evaluateQuery("INSERT INTO shop.sales VALUES (1, 4)");
  await local.attach(reader, "shop");
  assert.deepEqual(await rows(local, join), [{ name: "kettle", total: 70n }]);
  await assert.rejects(local.attach(reader, "my_db"), { status: 404 });
});

test("a query that is cancelled while it waits does not run", async () => {
  const controller = new AbortController();
  const cancelled = local.evaluateQuery("DROP TABLE prices", controller);
  controller.abort();
  await assert.rejects(cancelled, { name: "AbortError" });
  assert.equal(await value(local, "SELECT price FROM prices"), 10);
});

test("closing fails the calls that are under way, and later ones", async () => {
  const endless = local.safeEvaluateQuery("SELECT sum(hash(range)) FROM range(1e15::BIGINT)");
  await new Promise(setImmediate);
  await local.close();
  assert.match((await endless).err.message, /closed/);
  await assert.rejects(local.evaluateQuery("SELECT 1"), /closed/);
});
