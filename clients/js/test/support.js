// tests/e2e/test_js_client.py runs these tests, and gives them a server and an account.
import { BroodConnection } from "@brood/client";

export const { BROOD_URL: url, BROOD_TOKEN: token } = process.env;
export const owner = BroodConnection.create({ url, token });

export async function rows(connection, sql, ...args) {
  return (await connection.evaluatePreparedStatement(sql, args)).data.toRows();
}

export async function value(connection, sql, ...args) {
  return (await connection.evaluatePreparedStatement(sql, args)).data.singleValue();
}

export async function limited(terms, options = {}) {
  const minted = await owner.createShortLivedToken(terms);
  return BroodConnection.create({ url, token: minted.token, ...options });
}

/** Fails long after the server has begun to send rows. */
export const FAILS_LATE = `
  SELECT CASE WHEN i < 3000000 THEN i ELSE error('late failure') END AS i FROM range(4000000) t(i)`;

/** An expression, and what it is in JavaScript. */
export const VALUES = [
  ["true", true],
  ["(-8)::TINYINT", -8],
  ["9007199254740993", 9007199254740993n],
  ["18446744073709551615::UBIGINT", 18446744073709551615n],
  ["(-12345678901234567890123)::HUGEINT", -12345678901234567890123n],
  ["(-0.05)::DECIMAL(30, 3)", "-0.050"],
  ["'NaN'::DOUBLE", NaN],
  ["'žluť 🦆'", "žluť 🦆"],
  ["'\\x00\\xff'::BLOB", Uint8Array.of(0, 255)],
  ["DATE '1969-07-20'", new Date("1969-07-20Z")],
  ["TIMESTAMP '1969-12-31 23:59:59.9995'", new Date(-1)],
  ["TIMESTAMPTZ '2001-02-03 04:05:06+01'", new Date("2001-02-03T03:05:06Z")],
  ["TIME '04:05:00.00025'", "04:05:00.00025"],
  ["TIME '10:00:00'", "10:00:00"],
  ["INTERVAL '1 month 2 days 5 seconds'", { months: 1, days: 2, nanoseconds: 5_000_000_000n }],
  ["[[1.5], NULL, []]", [["1.5"], null, []]],
  ["[1, 2]::INTEGER[2]", [1, 2]],
  ["{a: 1, b: {c: NULL::INTEGER}}", { a: 1, b: { c: null } }],
  ["MAP {2: 'two'}", new Map([[2, "two"]])],
  ["'b'::ENUM('a', 'b')", "b"],
];

/** The values, between two rows of NULL. */
export const ALL_VALUES = `
  SELECT ${VALUES.map(([sql], i) => `unnest([NULL, ${sql}, NULL]) AS c${i}`).join()}`;

export const EXPECTED_VALUES = [false, true, false].map((isSet) =>
  Object.fromEntries(VALUES.map(([, expected], i) => [`c${i}`, isSet ? expected : null])),
);
