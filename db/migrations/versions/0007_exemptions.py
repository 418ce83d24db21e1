"""The exemptions that apply to each scored submission. The next run fills them in."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("scores", sa.Column("exemptions", sa.Text()))
