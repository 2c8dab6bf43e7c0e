"""Downloading leagues by name: plan each provider's tasks, run them, and handle their failures."""

from collections.abc import Sequence

import numpy as np

from leagues.calendar import get_newest_season
from leagues.diagnostics import Argument, Diagnostic
from leagues.download.cache import Cache
from leagues.download.plans import DownloadTask, Request
from leagues.download.storage import get_cache_directory
from leagues.errors import DownloadError, InvalidResponseError, NotFoundError, Remedy, UserError
from leagues.io.atomic import write_atomically
from leagues.io.sheet import Batch
from leagues.loaders import selection
from leagues.loaders.files import read_content
from leagues.progress import show_progress
from leagues.providers import DOWNLOADS, list_providers
from leagues.read_log import ReadLog, logger


def fetch_leagues(
    requests: Sequence[Request], requested: Sequence[str], notes: ReadLog, *, offline: bool, refresh: bool
) -> tuple[list[Batch], dict[str, list[Remedy]]]:
    """Download leagues through the cache.

    Args:
        requests: One request for each league.
        requested: The providers that the user named. A league that none of them has uses its enabled ones.
        notes: Receives the repairs made while parsing.
        offline: Use only the cache.
        refresh: Download every file again.

    Returns:
        The batches, and for each league what the user can do if it turns out to be outdated.

    Raises:
        UserError: A provider lacks the leagues or needs a key, or a required file is unavailable.
    """
    selection.validate_requested_providers([request.league for request in requests], requested)
    servers = {host: server for downloads in DOWNLOADS.values() for host, server in downloads.servers.items()}
    cache = Cache(read_content, servers, notes, offline=offline, refresh=refresh)
    batches = []
    remedies = {}
    for request in requests:
        providers = selection.select_providers(request.league, requested)
        tasks = _plan_league(request, providers, requested)
        downloaded, failures = _run_tasks(tasks, request, cache)
        _handle_failures(tasks, downloaded, failures, request, cache)
        batches += _drop_superseded_fixtures(downloaded)
        remedies[request.league.name] = [
            Remedy(f"fix the access to {provider} ({cause})")
            for provider in providers
            for host, server in DOWNLOADS[provider].servers.items()
            if server.api_key and (cause := cache.get_host_failure(host))
        ] + selection.list_remedies(request.league, requested)
    cache.report()
    return batches, remedies


def _plan_league(request: Request, providers: Sequence[str], requested: Sequence[str]) -> list[DownloadTask]:
    tasks = []
    for provider in providers:
        is_primary = provider in requested or provider == providers[0]
        tasks += (_plan_primary if is_primary else _plan_supplementary)(request, provider)
    if request.warm_up:
        history = DOWNLOADS[providers[0]].history
        seasons = history.list_seasons(request) if history else []
        for league in selection.list_background_leagues(request.league):
            tasks += _plan_background(Request(league, seasons, warm_up=False, is_background=True), requested)
    return tasks


def _plan_provider(request: Request, provider: str) -> list[DownloadTask]:
    downloads = DOWNLOADS[provider]
    if not selection.is_enabled(provider):
        if downloads.api_key:
            raise UserError(
                f"{provider} needs your own key, free from {downloads.api_key.signup_url}."
                f" Put it in {downloads.api_key.variable}, in the environment."
            )
        _show_terms_once(provider, downloads.terms_to_accept)
    return downloads.plan(request)


def _plan_primary(request: Request, provider: str) -> list[DownloadTask]:
    tasks = _plan_provider(request, provider)
    history = DOWNLOADS[provider].history
    if history and all(task.is_supplement for task in tasks):
        raise UserError(
            f"{provider} has {request.league.name} from {history.first_season} to today."
            " Choose such a season."
        )
    return tasks


def _plan_supplementary(request: Request, provider: str) -> list[DownloadTask]:
    """Plan a provider that is added by default. If it fails, the freshness check decides whether to stop."""
    return [
        task._replace(required=False, is_supplement=True, provider=provider)
        for task in _plan_provider(request._replace(is_supplementary=True), provider)
    ]


def _plan_background(request: Request, requested: Sequence[str]) -> list[DownloadTask]:
    """Plan a background league of a cup, from a `requested` provider or else from an open one, if any."""
    names = list_providers(request.league)
    named = [name for name in names if name in requested]
    # Without seasons, as for the internationals, the ratings depend entirely on the one file.
    tasks = [
        task._replace(required=not request.seasons)
        for provider in named or filter(selection.is_unrestricted, names)
        for task in _plan_provider(request, provider)
        if not task.is_supplement
    ]
    if tasks and request.seasons and not named:
        latest = request._replace(seasons=[min(max(request.seasons), get_newest_season())])
        for provider in names:
            if selection.is_enabled(provider) and not selection.is_unrestricted(provider):
                tasks += _plan_supplementary(latest, provider)
    return [task._replace(background=True) for task in tasks]


def _show_terms_once(provider: str, terms: str) -> None:
    marker = get_cache_directory() / f"{provider}-terms.txt"
    if not marker.exists():
        logger.warning(terms)
        try:
            marker.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(
                f"Cannot write the cache {marker.parent}: {error.strerror}. Set PREDICTOR_CACHE."
            ) from error
        write_atomically(marker, terms.encode())


def _run_tasks(
    tasks: Sequence[DownloadTask], request: Request, cache: Cache
) -> tuple[dict[DownloadTask, list[Batch]], dict[DownloadTask, DownloadError]]:
    """Run the `tasks`. Return the batches of each that succeeded, and the error of each that failed."""
    downloaded: dict[DownloadTask, list[Batch]] = {}
    failures: dict[DownloadTask, DownloadError] = {}
    with show_progress(f"Fetching {request.league.name}", sum(task.file_count for task in tasks)) as advance:
        for task in tasks:
            batches = []
            try:
                for batch in task.fetch(cache):
                    if task.background:
                        batch.columns["background"] = np.ones(len(batch.rows), bool)
                    batches.append(batch)
                    advance(1)
                downloaded[task] = batches
            except DownloadError as error:
                if batches or (task.required and not isinstance(error, NotFoundError)):
                    raise _create_fatal_error(task, error) from None
                failures[task] = error
            advance(task.file_count - len(batches))
    return downloaded, failures


def _handle_failures(
    tasks: Sequence[DownloadTask],
    downloaded: dict[DownloadTask, list[Batch]],
    failures: dict[DownloadTask, DownloadError],
    request: Request,
    cache: Cache,
) -> None:
    """Raise DownloadError if the run cannot continue without one of the `failures`, and log the others."""
    available = {task.label for task in downloaded}
    primary = [task for task in tasks if not task.background and not task.is_supplement]
    for task, error in failures.items():
        # An absent current season is left to the freshness check, which names the remedy.
        if task.required and task.label not in available and not (task.is_current_season and request.warm_up):
            raise _create_fatal_error(task, error)
    if primary and not any(task.label in available for task in primary):
        raise _create_fatal_error(primary[-1], failures[primary[-1]])
    skipped: dict[str, list[DownloadTask]] = {}
    for task, error in failures.items():
        if isinstance(error, NotFoundError):
            if task.label not in available:
                available.add(task.label)  # Count it once, however many providers lack it.
                cache.notes.add("files that the provider lacks", task.label)
        # A transient failure must not change the forecasts. An invalid past season may never be corrected.
        elif not (cache.offline or task.is_supplement) and (
            task.is_current_season or not isinstance(error, InvalidResponseError)
        ):
            raise DownloadError(
                f"{error}. The results would differ without {task.label}, which is not in the cache."
                " Run again to resume, or add ",
                Argument("offline", True),
                " to use only what is cached.",
            )
        else:
            skipped.setdefault(task.provider, []).append(task)
    for provider, group in skipped.items():
        labels = ", ".join(task.label for task in group) + (f" from {provider}" if provider else "")
        logger.warning(
            Diagnostic(f"Continuing without {labels}, not in the cache (", failures[group[-1]], ").")
        )


def _drop_superseded_fixtures(downloaded: dict[DownloadTask, list[Batch]]) -> list[Batch]:
    """Return all batches, less the fixtures of a season whose current schedule another provider lists."""
    superseded = {task.label for task in downloaded if task.lists_all_fixtures}
    kept = []
    for task, batches in downloaded.items():
        if task.label in superseded and not task.lists_all_fixtures:
            kept += [batch.select_rows(~np.isnan(batch.columns["home_score"])) for batch in batches]
        else:
            kept += batches
    return kept


def _create_fatal_error(task: DownloadTask, error: DownloadError) -> DownloadError:
    if isinstance(error, NotFoundError):
        return DownloadError(error, ". The provider has no such file: choose another season or provider.")
    return DownloadError(
        error, f", and {task.label} is not in the cache. Run again online to resume, or pass a saved file."
    )
