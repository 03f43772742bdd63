// Uses node-postgres on the shop schema. Throws at the first result that is not as wanted.
import assert from "node:assert/strict";
import pg from "pg";

const pool = new pg.Pool({ connectionString: process.argv[2] });
const rows = async (query, values) => (await pool.query(query, values)).rows;

const text = `SELECT name, tags, total, paid, placed, {'line': line} AS struct
              FROM shop.orders o JOIN shop.customers c ON c.id = customer
              WHERE o.id = ANY($1) AND placed < $2`;
const placed = new Date("2026-01-05T10:00:00Z");
for (const name of [undefined, "named", "named"]) {
  assert.deepEqual(await rows({ name, text }, [[1, 3], new Date("2026-02-01")]), [
    { name: "Ann", tags: ["new", "a b"], total: "12.50", paid: true, placed, struct: { line: 1 } },
  ]);
}

const insert = `INSERT INTO shop."Odd Name"("order", raw) VALUES ($1, $2) RETURNING "order", raw`;
const stored = { order: { a: [1, null] }, raw: Buffer.from([0, 255]) };
assert.deepEqual(await rows(insert, Object.values(stored)), [stored]);
await assert.rejects(rows("INSERT INTO shop.customers(id, name) VALUES (1, '')"), { code: "23505" });
assert.match((await rows("SELECT version()"))[0].version, /^PostgreSQL 15/);
await pool.end();
