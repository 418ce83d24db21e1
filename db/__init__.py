"""The database: schema, migrations, transactions and repositories."""
