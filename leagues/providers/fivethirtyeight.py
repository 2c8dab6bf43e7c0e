"""FiveThirtyEight's NFL and soccer files. Its forecasts stay in the table as extra columns."""

from leagues.errors import NotMatchesError
from leagues.io.sheet import Batch, Options, Sheet
from leagues.providers.provider import Provider
from leagues.providers.readers import read_matches
from leagues.sports import NFL, SOCCER


def _has_layout(sheet: Sheet, options: Options) -> bool:
    is_nfl = sheet.has("qbeloprob1") or sheet.has("eloprob1", "result1")
    return sheet.has("team1", "team2") and (is_nfl or sheet.has("spi1") or sheet.has("prob1outcome"))


def _read_sheet(sheet: Sheet, options: Options) -> Batch:
    if sheet.has("prob1outcome"):
        raise NotMatchesError(f"{sheet.name}: these are forecasts without scores. Use `predictor score`.")
    if (playoff := sheet.find_column("playoff")) is not None:  # A letter names the round.
        sheet.columns[playoff] = sheet.parse_column(playoff, lambda text: text.strip() not in ("", "0"), bool)
    headers = {"home_xg": "xg1", "away_xg": "xg2", "home_starter": "qb1", "away_starter": "qb2"}
    headers |= {"home_nonshot_xg": "nsxg1", "away_nonshot_xg": "nsxg2"}
    return read_matches(sheet, SOCCER if sheet.has("spi1") else NFL, options, headers=headers)


PROVIDER = Provider(
    name="fivethirtyeight",
    credit="FiveThirtyEight",
    takes=Sheet,
    recognises=_has_layout,
    read=_read_sheet,
    terms="CC BY 4.0",
)
