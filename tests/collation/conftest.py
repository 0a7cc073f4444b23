import contextlib

import pytest
from columns import MySQLColumn, PostgresColumn
from servers.mysql import MariaDB, MySQL
from servers.postgres import Postgres, programs

POSTGRES_RELEASES = {"postgres": "debian", "postgres18": "newest"}
ICU_COLLATIONS = {
    "no_case": "und-u-ks-level2", "no_accents": "und-u-ks-level1", "canonical": "und",
    "no_punctuation": "und-u-ka-shifted-ks-level1", "czech": "cs-u-ks-level2",
    "phone_book": "de-u-co-phonebk-ks-level1", "numeric": "und-u-kn-true",
    "normalising": "und-u-kk-true",
}


def prepare_postgres(server):
    for name, locale in ICU_COLLATIONS.items():
        server.sql(
            f'CREATE COLLATION "{name}" (provider = icu, locale = %s, deterministic = false)',
            [locale],
        )
    server.sql("CREATE DATABASE turkish TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'tr'")
    server.sql("CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'")
    databases = ["shop", "turkish", "latin"]
    if server.version >= 18:
        server.sql("CREATE DATABASE builtin TEMPLATE template0 LOCALE_PROVIDER builtin "
                   "BUILTIN_LOCALE 'PG_UNICODE_FAST'")
        server.sql("CREATE COLLATION tailored "
                   "(provider = icu, locale = 'und', deterministic = false, rules = '&a = xyz')")
        databases.append("builtin")
    for database in databases:
        server.sql("CREATE EXTENSION citext", database=database)


@pytest.fixture(scope="session")
def column_of(need):
    """Gives a Column. Each server is started when it is first named."""
    started = {}

    def start(name):
        if name in POSTGRES_RELEASES:
            need(programs(POSTGRES_RELEASES[name]), f"{name} (tools/dev install test collation)")
            server = stack.enter_context(Postgres(POSTGRES_RELEASES[name]))
            prepare_postgres(server)
            return server
        kind = {"mariadb": MariaDB, "mysql": MySQL}[name]
        need(kind.is_installed(), f"{name} (tools/dev install test collation)")
        return stack.enter_context(kind(binlog=False))

    def column_of(server, type):
        name, _, database = server.partition("/")
        if name not in started:
            started[name] = start(name)
        kind = PostgresColumn if name in POSTGRES_RELEASES else MySQLColumn
        return kind(started[name], type, database or "shop")

    with contextlib.ExitStack() as stack:
        yield column_of


class Filters:
    """Makes filters, and gives them keys exactly as they are."""

    def __init__(self, tool, name):
        self.tool, self.name, self.count = tool, name, 0

    def run(self, command, keys, *options, **expected):
        text = "".join(f"{key}\0" for key in keys).encode(errors="surrogatepass")
        return self.tool(
            command, f"{self.name}-{self.count}", "--exact", "-0", "--format", "lines", *options,
            input=text, **expected,
        )

    def make(self, rule, keys, error_rate="1e-9"):
        self.count += 1
        self.tool("create", f"{self.name}-{self.count}", "-n", len(keys), "-p", error_rate, *rule)
        self.run("add", keys)

    def answers(self, keys):
        """Of the filter that was made last."""
        lines = self.run("check", keys, status=None).out.split("\0")[:-1]
        assert len(lines) == len(keys)
        return [line.split("\t")[0] for line in lines]


@pytest.fixture
def filters(tool, name):
    return Filters(tool, name)


@pytest.fixture
def learn(tool, tmp_path):
    """Gives the options for a filter that compares as a column does."""

    def learn(column):
        path = tmp_path / "learnt"
        result = tool("collation", path, *column.options(), status=None)
        if "--key bytes" in result.err:
            return ["--key", "bytes"]
        assert result.returncode == 0, result.err
        return ["--collation", path]

    return learn
