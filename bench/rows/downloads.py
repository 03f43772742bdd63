"""The flights leave Brood: over HTTP, through the command line, and under TLS. The baseline is
DuckDB writing a file of the same format."""

import os
import subprocess
from collections.abc import Iterator
from functools import partial

from tests.e2e.support.command import variables
from tests.e2e.support.paths import BROOD as PROGRAM
from tests.e2e.support.paths import FLIGHTS, clean_environment

from ..formats import open_fetcher
from ..growth import measure_growth
from ..lab import FLIGHTS_IN_FILE, Lab
from ..report import BARE, BROOD, Result, duration, unjudged
from ..rest import http_session
from ..session import Mode, Runs, Session, Way, compare, compare_sql, stopwatch

ROW = "21"
FILES = {"JSON": "json", "CSV": "csv", "Parquet": "parquet, COMPRESSION zstd"}
PRINTED = {"json": "JSON", "csv": "CSV", "table": "CSV"}  # and the baseline of each


def print_result(lab: Lab, form: str, sql: str) -> None:
    command = [str(PROGRAM), "sql", *lab.trust, f"--format={form}", sql]
    env = clean_environment(**variables(lab.owner))
    subprocess.run(command, env=env, stdout=subprocess.DEVNULL, check=True)


def formats(lab: Lab) -> Iterator[Result]:
    with open_fetcher(lab) as fetcher:

        def ways_at(count: int) -> dict[str, Way]:
            sql = f"FROM {lab.some_flights(count)}"
            ways = {form: way for form, way in fetcher.ways(sql).items() if form in FILES}
            for form, options in FILES.items():
                copy = f"COPY ({sql}) TO '{os.devnull}' (FORMAT {options}, USE_TMP_FILE false)"
                ways[f"{BARE} {form}"] = partial(lab.bare.time, copy)
            # random() keeps the result out of the cache, which the command leaves on.
            for form in PRINTED:
                ways[form] = partial(
                    stopwatch, print_result, lab, form, f"{sql} WHERE random() < 2"
                )
            return ways

        count = lab.scale.of(FLIGHTS_IN_FILE // 10)
        growth = measure_growth(ways_at, count, lab.scale.few)
    for form in FILES:
        yield growth.against(f"{BARE} {form}").result(f"{count:,} flights, {form} over HTTP", form)
    for form, file in PRINTED.items():
        work = f"{count:,} flights, brood sql --format {form}"
        yield growth.against(f"{BARE} {file}").result(work, form)


def tls(lab: Lab) -> Iterator[Result]:
    count = lab.scale.repeats(FLIGHTS_IN_FILE)
    with lab.own_server(tls=False) as plain, lab.own_server(tls=True) as secure:
        accounts = {"plain": plain.admin, BROOD: secure.admin}
        for account in accounts.values():
            with account.connect() as connection:
                source = account.upload(FLIGHTS)
                connection.execute(f"CREATE TABLE flights AS FROM '{source}' LIMIT {count}")

        works: list[tuple[str, str, Mode | None, int]] = [
            ("connect and SELECT 1", "SELECT 1", "connect", 40),
            ("SELECT 1", "SELECT 1", "simple", 200),
            (f"fetch {count:,} flights", "FROM flights", "simple", 1),
            (f"fetch {count:,} flights as Arrow", "FROM flights", None, 1),
        ]
        for work, sql, mode, repeats in works:
            sessions = {
                name: Session("postgres", lab.conninfo(each))
                if mode
                else http_session(each, "Arrow")
                for name, each in accounts.items()
            }
            with sessions["plain"], sessions[BROOD]:
                times = compare_sql(sessions, sql, lab.scale.rounds, mode or "simple", repeats)
            ratio = f"{times[BROOD] / times['plain']:.2f}x without ({duration(times['plain'])})"
            yield Result(f"Under TLS, {work}", {BROOD: times[BROOD]}, unjudged(ratio))


def start_of_command(lab: Lab) -> Result:
    def trial(_: None) -> Runs:
        return Runs([stopwatch(print_result, lab, "csv", "SELECT 1")], 0)

    times = compare({BROOD: None}, trial, lab.scale.repeats(21))
    return Result("brood sql 'SELECT 1', from start to exit", times, unjudged(""))


def measure(lab: Lab) -> Iterator[Result]:
    yield from formats(lab)
    yield start_of_command(lab)
    yield from tls(lab)
