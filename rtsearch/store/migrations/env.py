from alembic import context

from rtsearch.store.schema import VERSION_TABLE

# The caller's transaction holds the whole upgrade.
context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
