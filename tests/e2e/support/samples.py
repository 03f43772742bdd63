"""Seeded random values, as text, of each type that Brood and PostgreSQL have in common."""

import json
import random
import struct
import uuid

AWKWARD = ["", " ", "NULL", "null", "\\N", "\\.", '"', "'", "\\", ",", "{", "}", "|", ";"]
AWKWARD += ["\n", "\r", "\t", "\b", "\v", "\x01", "é", "🦆", "a", "0", "longer than a dozen"]


def _integer(bits):
    def generate(rng):
        top = 2 ** (rng.choice([bits, rng.randint(1, bits)]) - 1)
        return str(rng.choice([-top, top - 1, rng.randrange(-top, top)]))

    return generate


def _float(code, size):
    def generate(rng):
        bits = struct.unpack(code, rng.randbytes(size))[0]
        short = f"{rng.randint(-999, 999)}e{rng.randint(-8, 24)}"
        return rng.choice([repr(bits), short, short, rng.choice(["NaN", "-Infinity", "-0"])])

    return generate


def _numeric(precision, scale):
    def generate(rng):
        digits = "".join(rng.choices("0000123456789", k=rng.randint(1, precision)))
        return f"{rng.choice('+-')}{digits}e-{scale}"

    return generate


def _text(rng):
    return "".join(rng.choices(AWKWARD, k=rng.randint(0, 4)))


def _time(rng):
    fraction = rng.choice(["", ".5", f".{rng.randrange(10**6):06}"])
    return f"{rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02}{fraction}"


def _offset(rng):
    return rng.choice(["+00", "-08", "+05:30", "-03:25:45"])


def _dated(rest):
    def generate(rng):
        year = rng.choice([rng.randint(1, 4000), rng.randint(1975, 2037), rng.randint(1, 200000)])
        era = " BC" if year < 4000 and rng.random() < 0.1 else ""
        date = f"{year:04}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}{rest(rng)}{era}"
        return rng.choice(["infinity", "-infinity"]) if rng.random() < 0.05 else date

    return generate


def _interval(rng):
    months, days = (rng.choice([0, 1, -1, rng.randint(-2000, 2000)]) for _ in range(2))
    time = rng.choice(["", f"+{_time(rng)}", f"-{rng.randrange(10**6)}{_time(rng)}"])
    return f"{months:+} mons {days:+} days {time}"


GENERATORS = {
    "boolean": lambda rng: rng.choice(["t", "f", "yes", "off"]),
    "smallint": _integer(16),
    "integer": _integer(32),
    "bigint": _integer(64),
    "real": _float("f", 4),
    "double precision": _float("d", 8),
    "numeric(4,0)": _numeric(4, 0),
    "numeric(9,9)": _numeric(9, 9),
    "numeric(18,3)": _numeric(18, 3),
    "numeric(38,13)": _numeric(38, 13),
    "text": _text,
    "bytea": lambda rng: "\\x" + rng.randbytes(rng.randint(0, 20)).hex(),
    "uuid": lambda rng: str(uuid.UUID(bytes=rng.randbytes(16))),
    "json": lambda rng: json.dumps({_text(rng): [rng.random(), None]}, ensure_ascii=False),
    "bit varying": lambda rng: "".join(rng.choices("01", k=rng.randint(1, 30))),
    "date": _dated(lambda rng: ""),
    "time": _time,
    "timetz": lambda rng: _time(rng) + _offset(rng),
    "timestamp": _dated(lambda rng: f" {_time(rng)}"),
    "timestamptz": _dated(lambda rng: f" {_time(rng)}{_offset(rng)}"),
    "interval": _interval,
}
TYPES = [*GENERATORS, *(f"{name}[]" for name in GENERATORS)]


def _sample(type_name, rng):
    if rng.random() < 0.1:
        return None
    if not type_name.endswith("[]"):
        return GENERATORS[type_name](rng)
    elements = [_sample(type_name[:-2], rng) for _ in range(rng.randint(0, 3))]
    return "{" + ",".join("NULL" if e is None else _quoted(e) for e in elements) + "}"


def _quoted(element):
    return '"' + element.replace("\\", "\\\\").replace('"', '\\"') + '"'


def samples(type_name, count):
    """Always the same `count` values, some of them None."""
    rng = random.Random(type_name)
    return [_sample(type_name, rng) for _ in range(count)]
