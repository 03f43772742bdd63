"""The flights leave Brood: over HTTP, through the command line, and under TLS. The baseline is
DuckDB writing a file of the same format."""

import os
import subprocess
from collections.abc import Iterator
from functools import partial

from tests.e2e.support.command import variables
from tests.e2e.support.paths import BROOD as PROGRAM
from tests.e2e.support.paths import FLIGHTS, clean_environment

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


def write_file(lab: Lab, form: str, sql: str) -> Way:
    options = f"FORMAT {FILES[form]}, USE_TMP_FILE false"
    return partial(lab.bare.time, f"COPY ({sql}) TO '{os.devnull}' ({options})")


def over_http(lab: Lab, form: str, count: int) -> dict[str, Way]:
    sql = f"FROM {lab.some_flights(count)}"
    session = lab.enter_context(http_session(lab.owner, form))
    return {BROOD: partial(session.time, sql), BARE: write_file(lab, form, sql)}


def printed(lab: Lab, form: str, count: int) -> dict[str, Way]:
    """random() keeps the result out of the cache, which the command leaves on."""
    sql = f"FROM {lab.flights} WHERE rowid < {count} AND random() < 2"
    ours = partial(stopwatch, print_result, lab, form, sql)
    return {BROOD: ours, BARE: write_file(lab, PRINTED[form], sql)}


def formats(lab: Lab) -> Iterator[Result]:
    count = lab.scale.of(FLIGHTS_IN_FILE // 10)
    for form in FILES:
        growth = measure_growth(partial(over_http, lab, form), count, lab.scale.few)
        yield growth.result(f"{count:,} flights, {form} over HTTP")
    count //= 3
    for form in PRINTED:
        growth = measure_growth(partial(printed, lab, form), count, lab.scale.few)
        yield growth.result(f"{count:,} flights, brood sql --format {form}")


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
