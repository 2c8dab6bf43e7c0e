"""Reading of a user's fixture list, which needs only the two teams."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from leagues import providers
from leagues.errors import DataError
from leagues.io import files
from leagues.io.sheet import Sheet
from leagues.loaders.files import Source, build_read_options, merge_batches
from leagues.loaders.user_columns import read_with_user_columns
from leagues.schema.declarations import KNOWN_BEFORE, add_declarations
from leagues.teams import Aliases
from leagues.user_files.vocabulary import HEADERS_BY_FIELD


def read_fixture_list(
    source: Source,
    sport: str,
    day: pd.Timestamp,
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
    aliases: Aliases | None = None,
    known_before: Sequence[str] = (),
) -> pd.DataFrame:
    """Read `source` as a match table. Without dates, its fixtures are dated `day` and marked `undated`.

    The other parameters are as for `read`, except that the columns in `known_before` may be absent.
    """
    options = replace(build_read_options(sport, columns, date_order), single_prices=True)
    batches = []
    for part in files.open_source(source, providers.KNOWN_HEADERS):
        is_undated = (
            isinstance(part, Sheet)
            and "date" not in options.columns
            and part.find_column(*HEADERS_BY_FIELD["date"]) is None
        )
        if is_undated and isinstance(part, Sheet):
            dates = np.where(part.find_nonempty_rows(), f"{day:%Y-%m-%d}", "").astype(object)
            part = part.with_column("date", dates)
        batch = read_with_user_columns(part, options, known_before)
        if batch.has_contests:
            raise DataError(f"{part.name}: this lists entrants. Fixtures need the columns 'home' and 'away'.")
        batch.columns["undated"] = np.full(len(batch.rows), is_undated)
        batches.append(batch)
    return add_declarations(merge_batches(batches, options, aliases), KNOWN_BEFORE, known_before)
