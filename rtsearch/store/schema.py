"""The tables of the current format. A change here requires a migration and a new FORMAT."""

import sqlalchemy as sa

FORMAT = "2"
VERSION_TABLE = "rtsearch_version"

metadata = sa.MetaData()


def _build_column(name: str, column_type: type[sa.types.TypeEngine], primary_key: bool = False) -> sa.Column:
    return sa.Column(name, column_type, primary_key=primary_key, nullable=False, autoincrement=False)


def _build_study_id_column() -> sa.Column:
    return sa.Column("study_id", sa.ForeignKey("rtsearch_studies.id"), primary_key=True)


# JSON is stored as text, since PostgreSQL's JSON type rejects infinity.
studies = sa.Table(
    "rtsearch_studies",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    _build_column("record", sa.Text),
)

documents = sa.Table(
    "rtsearch_documents",
    metadata,
    _build_study_id_column(),
    _build_column("key", sa.Text, primary_key=True),
    _build_column("content", sa.Text),
)

samples = sa.Table(
    "rtsearch_samples",
    metadata,
    _build_study_id_column(),
    _build_column("key", sa.Text, primary_key=True),
    _build_column("description", sa.Text),
    _build_column("problems", sa.LargeBinary),
)

outcomes = sa.Table(
    "rtsearch_outcomes",
    metadata,
    _build_study_id_column(),
    _build_column("sample", sa.Text, primary_key=True),
    _build_column("algorithm", sa.Text, primary_key=True),
    _build_column("fingerprint", sa.Text),
    _build_column("outcomes", sa.LargeBinary),
)

trials = sa.Table(
    "rtsearch_trials",
    metadata,
    _build_study_id_column(),
    _build_column("group_name", sa.Text, primary_key=True),
    _build_column("family", sa.Text, primary_key=True),
    _build_column("final", sa.Boolean, primary_key=True),
    _build_column("repeat", sa.Integer, primary_key=True),
    _build_column("number", sa.Integer, primary_key=True),
    _build_column("generation", sa.Integer),
    _build_column("algorithm", sa.Text),
    _build_column("parameters", sa.Text),
    _build_column("sample", sa.Text),
    _build_column("problems", sa.Integer),
    _build_column("complete", sa.Boolean),
    _build_column("unsolved", sa.Integer),
    _build_column("cutoff", sa.Double),
    _build_column("objective", sa.Text),
    _build_column("violation", sa.Double),
    _build_column("metrics", sa.Text),
    sa.Column("score", sa.Double),
    sa.Column("suboptimality", sa.Double),
    sa.Column("diverged", sa.Integer, nullable=False, server_default="0"),
    sa.Column("move_count", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("started", sa.Double),
    sa.Column("seconds", sa.Double),
)

results = sa.Table(
    "rtsearch_results",
    sa.MetaData(),  # a view, created by the migrations
    _build_column("study", sa.Text),
    _build_column("rank", sa.Integer),
    *(sa.Column(column.name, column.type) for column in trials.c if column.name != "study_id"),
)
