"""The provider for user-defined tables, with any headers and any row layout."""

from leagues.io.sheet import Sheet
from leagues.providers.provider import Provider
from leagues.user_files import vocabulary
from leagues.user_files.columns import drop_non_data_rows, parse_schema_column, read_extra_columns
from leagues.user_files.pipeline import has_match_columns, read_file
from leagues.user_files.reader import read

__all__ = ["PROVIDER", "drop_non_data_rows", "parse_schema_column", "read", "read_extra_columns", "read_file"]

PROVIDER = Provider(
    name="own",
    takes=Sheet,
    recognises=has_match_columns,
    read=read_file,
    terms="The user's own",
    titles=vocabulary.KNOWN_HEADERS,
)
