"""Tables of a known size on disk."""

MB = 1 << 20


def noise(size: int, seed: int = 0) -> str:
    """A query for `size` bytes that no compression shrinks, in a column `h`."""
    return f"SELECT hash(i, {seed}) AS h FROM range({size // 8}) AS r(i)"


def digest(table: str) -> str:
    """A query for one row that reads all of such a table, or of a query in parentheses."""
    return f"SELECT count(*), bit_xor(h) FROM {table}"
