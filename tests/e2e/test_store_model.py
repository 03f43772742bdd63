"""Random writes, snapshots, clones, restores, drops and collections, against a model.

A state is a dict from a table's name to its rows, a set of ranges. Each row carries a hash, so that
a block that was taken away or mixed up shows."""

import random
from dataclasses import dataclass, field

import pytest

from support.checks import refused

NAMES = ["a", "b", "c", "d"]
TABLES = ["t", "u"]


@dataclass
class Database:
    state: dict
    keeps_history: bool = True
    named: dict = field(default_factory=dict)
    replaced: tuple | None = None  # a time just before the last replacement, and the state then


class Model:
    def __init__(self, server, seed):
        self.random = random.Random(seed)
        self.server = server
        self.account = server.account()
        self.replica_account = self.account.read_scaling()
        self.databases = {}
        self.dropped = {}
        self.serial = 0
        self.connect()

    def connect(self):
        self.sql = self.account.connect()
        self.reader = self.replica_account.connect(max_staleness="0s")
        self.pinned = None

    def run(self, statement):
        print(statement)
        self.sql.execute(statement)

    def fresh(self):
        self.serial += 1
        return self.serial

    def compare(self, sql, name, state):
        tables = sql.rows(f"SELECT table_name FROM duckdb_tables() WHERE database_name = '{name}'")
        assert {table for (table,) in tables} == set(state)
        self.compare_rows(sql, name, state)

    def compare_rows(self, sql, name, state):
        for table, batches in state.items():
            found = sql.rows(
                f"SELECT batch, count(*) FILTER (h = hash(batch, i)) FROM {name}.{table} GROUP BY 1"
            )
            assert dict(found) == batches, f"{name}.{table}"

    def write(self, name, database):
        table, batch = self.random.choice(TABLES), self.fresh()
        count = self.random.choice([1, 1, 1, 5000, 130_000])
        rows = f"SELECT {batch} AS batch, i, hash(batch, i) AS h FROM range({count}) r(i)"
        if table in database.state and self.random.random() < 0.7:
            self.run(f"INSERT INTO {name}.{table} {rows}")
            batches = database.state[table] | {batch: count}
        else:
            self.run(f"CREATE OR REPLACE TABLE {name}.{table} AS {rows}")
            batches = {batch: count}
        database.state = database.state | {table: batches}

    def delete(self, name, database):
        table = self.random.choice(TABLES)
        if batches := dict(database.state.get(table, {})):
            batch = self.random.choice(sorted(batches))
            self.run(f"DELETE FROM {name}.{table} WHERE batch = {batch}")
            del batches[batch]
            database.state = database.state | {table: batches}

    def drop_table(self, name, database):
        table = self.random.choice(TABLES)
        self.run(f"DROP TABLE IF EXISTS {name}.{table}")
        database.state = {key: rows for key, rows in database.state.items() if key != table}

    def checkpoint(self, name, _):
        self.run(f"CHECKPOINT {name}")

    def snapshot(self, name, database):
        snapshot = f"s{self.fresh()}"
        self.run(f"CREATE SNAPSHOT {snapshot} OF {name}")
        database.named[snapshot] = database.state

    def drop_snapshot(self, name, database):
        if database.named:
            self.run(f"DROP SNAPSHOT {database.named.popitem()[0]} OF {name}")

    def choose_state(self, database):
        """Returns the option that asks for it, and the state."""
        choices = [(f"SNAPSHOT_NAME '{name}'", state) for name, state in database.named.items()]
        if database.replaced:
            choices.append((f"SNAPSHOT_TIME '{database.replaced[0]}'", database.replaced[1]))
        return self.random.choice([*choices, ("SNAPSHOT_TIME '2999-01-01'", database.state)])

    def replace(self, name, statement, state):
        database = self.databases[name]
        time = self.sql.value("SELECT now()")
        self.run(statement)
        database.replaced = (time, database.state) if database.keeps_history else None
        database.state = state

    def restore(self, name, database):
        option, state = self.choose_state(database)
        self.replace(name, f"ALTER DATABASE {name} SET SNAPSHOT TO ({option})", state)

    def clone(self, name, database):
        target = self.random.choice(NAMES)
        option, state = self.choose_state(database)
        if target in self.databases:
            self.replace(
                target, f"COPY FROM DATABASE {name} (OVERWRITE, {option}) TO {target}", state
            )
        else:
            self.run(f"CREATE DATABASE {target} FROM {name} ({option})")
            self.databases[target] = Database(state)

    def set_retention(self, name, database):
        database.keeps_history = self.random.random() < 0.25
        database.replaced = None
        self.run(
            f"ALTER DATABASE {name} SET SNAPSHOT_RETENTION_DAYS = {int(database.keeps_history)}"
        )

    def drop(self, name, database):
        self.end_reading()
        self.run(f"DROP DATABASE {name}")
        del self.databases[name]
        if database.keeps_history:
            self.dropped.setdefault(name, []).append(database)

    def bring_back(self, name):
        if self.dropped.get(name):
            self.run(f"UNDROP DATABASE {name}")
            self.databases[name] = self.dropped[name].pop()
            return
        with refused("3D000"):
            self.run(f"UNDROP DATABASE {name}")
        self.run(f"CREATE DATABASE {name}")
        self.databases[name] = Database({})

    def begin_reading(self, name, database):
        """A replica's transaction, which is compared only when it ends."""
        self.end_reading()
        self.reader.execute("BEGIN")
        for table in database.state:
            self.reader.execute(f"FROM {name}.{table} LIMIT 1")
        self.pinned = name, database.state

    def end_reading(self):
        if self.pinned:
            self.compare_rows(self.reader, *self.pinned)
            self.reader.execute("COMMIT")
        self.pinned = None

    def collect(self, *_):
        print("collect")
        assert self.server.collect()["busy_databases"] == 0

    def crash(self, *_):
        print("crash")
        self.server.kill()
        self.server.start()
        self.connect()

    def step(self):
        name = self.random.choice(NAMES)
        if name not in self.databases:
            self.bring_back(name)
        weights = {
            self.write: 24, self.delete: 4, self.drop_table: 3, self.checkpoint: 5,
            self.snapshot: 6, self.drop_snapshot: 3, self.restore: 6, self.clone: 8,
            self.set_retention: 8, self.drop: 4, self.begin_reading: 4, self.collect: 10,
            self.crash: 1,
        }  # fmt: skip
        [action] = self.random.choices(list(weights), list(weights.values()))
        action(name, self.databases[name])
        if name in self.databases:
            self.compare(self.sql, name, self.databases[name].state)

    def check_everything(self):
        """Reads from the disk, not from what a duckling has cached."""
        self.end_reading()
        self.collect()
        self.server.restart()
        self.connect()
        for name, database in self.databases.items():
            self.compare(self.reader, name, database.state)
            for snapshot, state in database.named.items():
                self.run(
                    f"CREATE OR REPLACE DATABASE past FROM {name} (SNAPSHOT_NAME '{snapshot}')"
                )
                self.compare(self.sql, "past", state)


@pytest.mark.heavy
@pytest.mark.parametrize("seed", range(2))
def test_the_store_follows_its_model(start_server, seed):
    model = Model(start_server("--gc-interval", "0s"), seed)
    for _ in range(200):
        model.step()
    model.check_everything()
