"""A column's type on a server, and what that server says of values of the type."""

import itertools
import json

import psycopg2


class Column:
    """Makes the table `pairs`, whose columns `kept` and `sought` have the type."""

    def __init__(self, server, type, database="shop"):
        self.server, self.type, self.database = server, type, database
        self.sql("DROP TABLE IF EXISTS pairs")
        self.sql(f"CREATE TABLE pairs (n int, kept {type}, sought {type})")

    def options(self):
        url = self.server.url(database=self.database)
        return ["--database", url, "--table", "pairs", "--column", "kept"]

    def classes(self, texts):
        """The texts, in lists of those that the server sorts together."""
        self.fill([(text, text) for text in texts])
        ranks = sorted(self.sql("SELECT dense_rank() OVER (ORDER BY kept), n FROM pairs"))
        return [
            [texts[n] for _, n in rows] for _, rows in itertools.groupby(ranks, lambda row: row[0])
        ]

    def equal(self, pairs):
        self.fill(pairs)
        return [pairs[n] for (n,) in self.sql("SELECT n FROM pairs WHERE kept = sought ORDER BY n")]


class MySQLColumn(Column):
    def sql(self, script, values=None):
        return self.server.sql(script, values)

    def can_hold(self, text):
        if "latin1" in self.type:
            return text.encode("cp1252", "replace").decode("cp1252") == text
        return "utf8mb3" not in self.type or max(text, default="") <= "\uffff"

    def fill(self, pairs):
        self.sql("TRUNCATE pairs")
        with self.server.admin.cursor() as cursor:
            rows = [(n, *pair) for n, pair in enumerate(pairs)]
            cursor.executemany("INSERT INTO pairs VALUES (%s, %s, %s)", rows)

    def finds(self, spelling):
        """The rows that a parameter finds, with the index and without it."""
        return {
            n for column in ("kept", "sought")
            for (n,) in self.sql(f"SELECT n FROM pairs WHERE {column} = %s", [spelling])
        }


class PostgresColumn(Column):
    def sql(self, script, values=None):
        return self.server.sql(script, values, database=self.database)

    def can_hold(self, text):
        return True

    def fill(self, pairs):
        rows = [{"n": n, "kept": a, "sought": b} for n, (a, b) in enumerate(pairs)]
        self.sql(
            "TRUNCATE pairs; "
            "INSERT INTO pairs SELECT * FROM json_populate_recordset(NULL::pairs, %s)",
            [json.dumps(rows)],
        )

    def finds(self, spelling):
        try:
            return {n for (n,) in self.sql("SELECT n FROM pairs WHERE kept = %s", [spelling])}
        except psycopg2.DataError:
            return set()
