"""The schemes that a connection's URL may have."""

from chainwf.connectors.urls import FILE_SCHEMES, BadUrl
from chainwf.core.errors import suggest

SQL_SCHEMES = ("postgresql", "postgres", "mysql", "mariadb", "sqlite")
INDEX_SCHEMES = tuple(name + way for name in ("opensearch", "elasticsearch") for way in ("", "+http", "+https"))
MAIL_SCHEMES = ("smtp", "smtps")
SCHEMES = (*SQL_SCHEMES, "mongodb", "mongodb+srv", *INDEX_SCHEMES, *FILE_SCHEMES, *MAIL_SCHEMES, "kafka", "sc")


def require_known(scheme: str) -> None:
    """A SQL database's may name a driver, as SQLAlchemy's URLs do, which makes no difference."""
    if scheme not in SCHEMES and scheme.partition("+")[0] not in SQL_SCHEMES:
        raise BadUrl(f"no kind of connection starts with {scheme}://", suggest(scheme, SCHEMES, "schemes"))
