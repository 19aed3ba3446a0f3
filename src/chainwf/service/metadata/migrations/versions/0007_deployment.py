"""A workspace has default parameters, a quota and its last push. A user may come by single sign-on."""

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
    op.add_column("workspaces", sa.Column("quota", sa.BigInteger()))
    op.add_column("users", sa.Column("identity", sa.Text()))
    op.create_index("ix_users_identity", "users", ["identity"], unique=True)
