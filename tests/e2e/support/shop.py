"""A small schema that both DuckDB and PostgreSQL accept, for testing the catalog and clients."""

SHOP = """
CREATE SCHEMA shop;
CREATE TABLE shop.customers(id int PRIMARY KEY, name text NOT NULL, email text UNIQUE, tags text[]);
CREATE TABLE shop.orders(
    id bigint, line smallint, customer int REFERENCES shop.customers(id),
    total numeric(10,2) DEFAULT 0, placed timestamptz, day date, paid boolean, weight float8,
    PRIMARY KEY (id, line), CHECK (line > 0));
CREATE TABLE shop."Odd Name"("Select" uuid, "order" json, raw bytea, span interval, seen timestamp);
CREATE INDEX orders_by_day ON shop.orders(day, customer);
CREATE VIEW shop.big_orders AS SELECT id, total FROM shop.orders WHERE total > 100;
CREATE SEQUENCE shop.tickets;
COMMENT ON TABLE shop."Odd Name" IS 'Needs quotes';
COMMENT ON COLUMN shop."Odd Name".raw IS 'As received';
"""

SHOP_ROWS = """
INSERT INTO shop.customers VALUES (1, 'Ann', 'ann@example.com', ARRAY['new', 'a b']),
                                  (2, 'Bo', NULL, NULL);
INSERT INTO shop.orders VALUES
    (1, 1, 1, 12.50, '2026-01-05 10:00:00+00', '2026-01-05', true, 0.5),
    (2, 1, 1, 250.00, '2026-01-20 23:30:00+00', '2026-01-20', false, 2),
    (3, 1, 2, 99.99, '2026-02-02 08:15:00+00', '2026-02-02', true, NULL);
"""


def open_shop(connection):
    """Creates the schema with its rows, and returns the connection."""
    connection.execute(SHOP)
    connection.execute(SHOP_ROWS)
    return connection
