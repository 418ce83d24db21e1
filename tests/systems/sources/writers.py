import csv

import pandas as pd
from sqlalchemy import NullPool, create_engine, make_url

from tests.systems.publisher import AUTHORSHIPS, PEOPLE, REVIEWS, SUBMISSIONS


def write_database(url, tables):
    """Write tables given as lists of rows, inferring column types, and return ``url``."""
    with create_engine(url, poolclass=NullPool).begin() as connection:
        for name, rows in tables.items():
            pd.DataFrame(rows).convert_dtypes().to_sql(name, connection, index=False)
    return url


def create_reader_url(server_url, tables, denied_tables=()):
    """Write tables to a server. Return a URL that may read neither secrets nor ``denied_tables``."""
    url = make_url(server_url)
    write_database(url, tables)
    is_mysql = url.get_backend_name() == "mysql"
    name = f"reader{url.database[-8:]}"
    user = f"'{name}'@'127.0.0.1'" if is_mysql else name
    with create_engine(url, poolclass=NullPool).begin() as connection:
        connection.exec_driver_sql(f"CREATE USER {user} {'IDENTIFIED BY' if is_mysql else 'PASSWORD'} 'pw'")
        for table, rows in tables.items():
            granted_columns = [
                connection.dialect.identifier_preparer.quote(column)
                for column in rows[0]
                if rows[0][column] != "never read"
            ]
            if table not in denied_tables:
                connection.exec_driver_sql(
                    f"GRANT SELECT ({', '.join(granted_columns)}) ON {table} TO {user}"
                )
    reader_url = url.set(drivername=url.get_backend_name(), username=name, password="pw")
    return reader_url.render_as_string(hide_password=False)


def write_csv(path, rows, encoding="utf-8"):
    """Write rows given as lists with the header first, or as dictionaries, and return ``path``."""
    if isinstance(rows[0], dict):
        rows = [list(rows[0]), *(row.values() for row in rows)]
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file).writerows(rows)
    return path


def write_plain_tables(directory):
    people = [{key: row[key] for key in row if key not in ("given", "family")} for row in PEOPLE.values()]
    tables = {"submissions": SUBMISSIONS, "people": people, "authorships": AUTHORSHIPS, "reviews": REVIEWS}
    for name, rows in tables.items():
        write_csv(directory / f"{name}.csv", rows)
    return directory
