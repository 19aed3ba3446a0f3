"""A workspace has default parameters, and knows what was last pushed to it."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    for table, key, value in (("parameters", "name", "value"), ("pushes", "path", "digest")):
        op.create_table(
            table,
            sa.Column("workspace", sa.Text(), sa.ForeignKey("workspaces.name", ondelete="CASCADE"), primary_key=True),
            sa.Column(key, sa.Text(), primary_key=True),
            sa.Column(value, sa.Text(), nullable=False),
        )
