"""Alembic's entry point. `database.migrate` supplies the connection."""

from alembic import context
from alembic.ddl.sqlite import SQLiteImpl
from alembic.operations.batch import ApplyBatchImpl
from sqlalchemy import Table, text

DEFINITION = text("SELECT sql FROM sqlite_master WHERE type = 'table' AND name = :name")
COPY_COUNTER = text("INSERT INTO sqlite_sequence SELECT :copy, seq FROM sqlite_sequence WHERE name = :name")


class KeepingAutoincrement(SQLiteImpl):
    """Alembic's copy of a table lacks AUTOINCREMENT and its counter, so a deleted row's id would be given again."""

    __dialect__ = "sqlite"  # which is how Alembic finds it

    def prep_table_for_batch(self, batch_impl: ApplyBatchImpl, table: Table) -> None:
        copy = batch_impl.new_table
        assert copy is not None
        assert self.connection is not None
        if "AUTOINCREMENT" in self.connection.scalars(DEFINITION, {"name": table.name}).one():
            copy.dialect_kwargs["sqlite_autoincrement"] = True
            self.connection.execute(COPY_COUNTER, {"copy": copy.name, "name": table.name})


context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
with context.begin_transaction():
    context.run_migrations()
