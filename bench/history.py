"""Giving a database a long past. It must have a table `changes (n INTEGER)`."""

from .lab import Scale
from .session import Session

SNAPSHOTS = 10_000
GENERATIONS = 10


def add_snapshots(session: Session, database: str, scale: Scale) -> str:
    """Each is of another state. Returns words for what was done."""
    count = scale.repeats(SNAPSHOTS)
    for n in range(count):
        session.run(f"INSERT INTO {database}.changes VALUES ({n})")
        session.run(f"CREATE SNAPSHOT past_{n} OF {database}")
    return f"after {count:,} snapshots"


def clone_deeply(session: Session, database: str) -> tuple[str, str]:
    """Each generation writes blocks of its own. Returns the last one's name, and words for it."""
    parent = database
    for n in range(GENERATIONS):
        child = f"{database}_generation_{n}"
        session.run(f"CREATE DATABASE {child} FROM {parent}")
        session.run(f"CREATE TABLE {child}.added_{n} AS FROM range(1000)")
        session.run(f"CHECKPOINT {child}")
        parent = child
    return parent, f"on a clone of a clone {GENERATIONS} deep"
