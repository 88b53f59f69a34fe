"""Uses each part of psycopg on the tables of schema.sql, and prints what it gets. The argument is a database's URL."""

import asyncio
import datetime
import decimal
import sys
import threading
import urllib.parse
import uuid

import psycopg
from psycopg.rows import dict_row
from psycopg.types.composite import CompositeInfo, register_composite
from psycopg.types.enum import EnumInfo, register_enum
from psycopg.types.json import Jsonb

# For whatever a URL leaves out, libpq would take the default server.
if len(sys.argv) != 2 or not urllib.parse.urlsplit(sys.argv[1]).hostname:
    sys.exit("Give a database's URL, with its host.")
URL = sys.argv[1]
ALL = "SELECT * FROM accounts ORDER BY id"


def connect(**options):
    connection = psycopg.connect(URL, options="-c TimeZone=UTC", **options)
    register_enum(EnumInfo.fetch(connection, "mood"), connection)
    register_composite(CompositeInfo.fetch(connection, "point2"), connection)
    connection.commit()
    return connection


def failure(action):
    try:
        action()
    except psycopg.Error as error:
        return error.sqlstate, error.diag.constraint_name, error.diag.statement_position
    raise AssertionError("it did not fail")


def types(connection):
    cursor = connection.cursor()
    for placeholder, first in (("%s", 1), ("%b", 21)):
        cursor.executemany(
            "INSERT INTO accounts (id, name, plan, balance, tags, profile, photo, token, seen, mood, moods, place)"
            f" VALUES ({', '.join([placeholder] * 9)}, 'busy', '{{calm,busy}}', '(1,2)') RETURNING id, mood",
            [
                (i, f"naïve '{i}'", "pro", decimal.Decimal(i) / 4, ["a", None, 'b"c'], Jsonb({"n": i}), bytes([0, i]),
                 uuid.UUID(int=i), datetime.datetime(2024, 3, 1, i % 24, tzinfo=datetime.timezone.utc))
                for i in range(first, first + 20)
            ],
            returning=True,
        )
        print(cursor.fetchall(), [cursor.fetchone() for _ in iter(cursor.nextset, None)])
    for binary in (False, True):
        print(connection.execute(ALL, binary=binary).fetchall())
        for key in range(1, 9):
            print(connection.execute("SELECT * FROM accounts WHERE id = %s", [key], binary=binary).fetchall())
        print(connection.execute("SELECT id FROM accounts WHERE id = ANY(%s) ORDER BY 1", [[1, 2, 3]], binary=binary).fetchall())
    calm = connection.execute("SELECT moods[1] FROM accounts WHERE id = 1").fetchone()[0]
    for key in range(1, 9):
        for placeholder in ("%t", "%b"):
            print(connection.execute(
                f"UPDATE accounts SET mood = {placeholder}, moods = {placeholder} WHERE id = %s RETURNING mood, moods",
                [calm, [calm, calm], key]).fetchall())
    print(connection.execute("SELECT count(*) FROM accounts WHERE moods = %b", [[calm, calm]]).fetchall())
    cursor = connection.cursor(row_factory=dict_row)
    cursor.execute("SELECT plan, sum(balance), avg(balance), max(price) FROM accounts JOIN plans p ON p.name = plan GROUP BY 1")
    print(cursor.fetchall(), [(column.name, column.type_code, column.scale) for column in cursor.description])
    print(psycopg.ClientCursor(connection).execute("SELECT name FROM accounts WHERE id = %s", [5]).fetchall())
    connection.commit()


def transactions(connection):
    move = "UPDATE accounts SET balance = balance + %s WHERE id = %s"
    with connection.transaction():
        connection.execute(move, [5, 1])
        with connection.transaction() as inner:
            connection.execute(move, [7, 2])
            raise psycopg.Rollback(inner)

        def overdraw():
            with connection.transaction():
                connection.execute(move, [-1000, 3])

        print(failure(overdraw))
        connection.execute(move, [-5, 40])
    print(failure(lambda: connection.execute("SELECT id, nothing FROM accounts")), connection.info.transaction_status)
    print(failure(lambda: connection.execute("SELECT 1")))
    connection.rollback()
    connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
    connection.read_only = True
    print(connection.execute("SELECT sum(balance), count(*) FROM accounts").fetchall())
    print(failure(lambda: connection.execute(move, [1, 1])))
    connection.rollback()
    connection.isolation_level = connection.read_only = None


def pipelines(connection):
    cursor = connection.cursor()
    cursor.executemany("UPDATE accounts SET balance = balance * 2 WHERE id = %s", [[i] for i in range(35, 46)])
    print(cursor.rowcount)
    cursor.executemany("INSERT INTO notes (account_id, body) VALUES (%s, %s)", [(i, f"note {i}") for i in range(1, 13)])
    connection.commit()
    print(failure(lambda: cursor.executemany(
        "INSERT INTO accounts (id, name) VALUES (%s, 'twice')", [[i] for i in (101, 102, 103, 7, 104)])))
    connection.rollback()
    with connection.pipeline() as pipeline:
        reads = [connection.execute("SELECT name FROM accounts WHERE id = %s", [i]) for i in range(1, 9)]
        deleted = connection.execute("DELETE FROM accounts WHERE id = %s", [12])
        total = connection.execute("SELECT count(*), max(id), count(DISTINCT written) FROM notes")
        pipeline.sync()
        print([read.fetchone() for read in reads], deleted.statusmessage, total.fetchone())
    connection.commit()


def cursors(connection):
    with connection.cursor("forward") as cursor:
        cursor.itersize = 7
        cursor.execute("SELECT id, mood FROM accounts WHERE id > %s ORDER BY id", [3])
        print(cursor.fetchmany(2), list(cursor))
    with connection.cursor("both ways", scrollable=True, withhold=True) as cursor:
        cursor.execute("SELECT id FROM accounts ORDER BY id")
        connection.commit()
        cursor.scroll(10)
        cursor.scroll(-3)
        print(cursor.fetchone())
    print(sum(row[0] for row in connection.cursor().stream("SELECT id FROM accounts")))
    connection.commit()


def copies(connection):
    cursor = connection.cursor()
    with cursor.copy("COPY accounts (id, name, tags) FROM STDIN") as copy:
        for i in range(200, 220):
            copy.write_row((i, "tab\tand\nline", ["x"]))
    with cursor.copy("COPY accounts (id, name) FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(["int8", "text"])
        for i in range(220, 240):
            copy.write_row((i, "binary"))
    print(cursor.rowcount)
    with cursor.copy("COPY (SELECT id, name FROM accounts WHERE id >= %s ORDER BY id) TO STDOUT", [215]) as copy:
        print(list(copy.rows()))
    connection.commit()

    def give_up():
        with cursor.copy("COPY accounts (id, name) FROM STDIN") as copy:
            copy.write_row((300, "lost"))
            copy.write_row((1, "twice"))

    print(failure(give_up))
    connection.rollback()


def events():
    with connect(autocommit=True) as listener, connect(autocommit=True) as sender:
        listener.add_notice_handler(lambda notice: print(notice.severity, notice.message_primary))
        listener.execute("DROP TABLE IF EXISTS missing")
        listener.execute("LISTEN news")
        sender.execute("SELECT pg_notify('news', %s)", ["hello"])
        print(next(listener.notifies()).payload)

        stopped = threading.Event()

        def cancel():
            while not stopped.wait(0.2):
                sender.cancel()

        canceller = threading.Thread(target=cancel)
        canceller.start()
        print(failure(lambda: sender.execute("SELECT pg_sleep(60) FROM accounts")))
        stopped.set()
        canceller.join()
        print(sender.execute("SELECT count(*) FROM accounts").fetchone())


async def concurrently():
    async def credit(key):
        async with await psycopg.AsyncConnection.connect(URL) as connection:
            await connection.execute("UPDATE accounts SET balance = balance + 1 WHERE id = %s", [key])

    await asyncio.gather(*(credit(key) for key in range(1, 7)))


with connect(prepare_threshold=2) as main:
    for part in (types, transactions, pipelines, cursors, copies):
        print("==", part.__name__)
        part(main)
    events()
    asyncio.run(concurrently())
    print(main.execute(ALL).fetchall())
    main.execute("TRUNCATE accounts, notes RESTART IDENTITY")
