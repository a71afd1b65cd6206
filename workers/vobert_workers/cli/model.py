"""`vobert model`: the models on the bus."""

import sys
from argparse import Namespace
from datetime import UTC, datetime
from pathlib import Path

from vobert_model.alerting.watchers import Knowledge
from vobert_model.directory import Model, check_writable, write_model
from vobert_model.errors import VobertError
from vobert_workers.cli.config import config_of
from vobert_workers.cli.terminal import print_json_lines, printable, say
from vobert_workers.cli.training_progress import account, progress_bar
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.kafka.bus.feedback import TopicStore
from vobert_workers.kafka.bus.topics import create_topics
from vobert_workers.kafka.models.releases import Origin, Releases
from vobert_workers.pipeline.config import Config
from vobert_workers.pipeline.feedback import FolderStore, Store


def run(args: Namespace) -> None:
    config = config_of(args)
    with Cluster(config.kafka) as cluster:
        releases = Releases(cluster)
        match args.action:
            case "list":
                _list(releases)
            case "publish":
                model = Model(folder := Path(config.model.path)).held()
                _check(cluster, releases, config, model)
                _carry(FolderStore(folder), TopicStore(cluster))
                _release(releases, model, "published")
            case "rollback":
                _check(cluster, releases, config, model := _earlier(releases, args.id))
                _release(releases, model, "rolled back")
            case "export":
                check_writable(args.out)
                write_model(args.out, model := releases.required())
                _carry(TopicStore(cluster), FolderStore(args.out))
                say(f"The model {model.id} is in {args.out}.")
            case "retrain":
                _retrain(cluster, config, args.out)


def _list(releases: Releases) -> None:
    rows = [
        {"release": each.number, "time": _iso(each.time), "model": each.model, "origin": each.origin}
        | {"current": each is releases.all[0]}
        for each in releases.refresh()
    ]
    if sys.stdout.isatty():
        for row in rows:
            line = "{release:4}  {time}  {model}  {origin}".format(**row)
            print(printable(line) + ("  (current)" if row["current"] else ""))
    else:
        print_json_lines(rows)
    if not rows:
        say("There is no model on the bus.")
    elif releases.attempt.time > releases.all[0].time:
        say(f"Retraining at {_iso(releases.attempt.time)} has given no new model: {releases.attempt.fault}.")


def _earlier(releases: Releases, wanted: str | None) -> Model:
    """By default the model before the current one, so that rolling back twice goes back two."""
    known = releases.refresh()
    if wanted:
        found = [release for release in known if wanted in (release.model, str(release.number))]
    else:
        made = [release for release in known if release.origin != "rolled back"]
        since = max((release.number for release in made if release.model == known[0].model), default=0)
        found = [release for release in made if release.number < since and release.model != known[0].model]
    if not found:
        what = f"model or release {wanted}" if wanted else "earlier model"
        raise VobertError(f"there is no {what} on the bus; 'vobert model list' shows what there is")
    return Model(*releases.fetch(found[0])).held()


def _check(cluster: Cluster, releases: Releases, config: Config, model: Model) -> None:
    """Refuse here what running workers would ignore."""
    from vobert_workers.pipeline.score import ScoreStage  # imports torch

    ScoreStage(model, config := config.under(model))
    Knowledge.of(model)
    create_topics(cluster)
    is_cut_otherwise = releases.refresh() and releases.all[0].window != model.window
    if is_cut_otherwise and cluster.busy([config.kafka.named("window")]):
        remedy = "stop them, run 'vobert worker all --drain', and try again"
        raise VobertError(f"the workers cut windows by other [window] settings than this model's; {remedy}")


def _release(releases: Releases, model: Model, origin: Origin) -> None:
    while not releases.publish(model, origin, next(iter(releases.refresh()), None)):
        pass
    say(f"The model {model.id} is now current. Workers that have no model folder take it up within seconds.")


def _carry(source: Store, target: Store) -> None:
    """Verdicts and mutes go where their model goes, or what they silenced would alert again."""
    if count := target.inherit(source):
        say(f"Verdicts and mutes that go with the model: {count:,}.")


def _retrain(cluster: Cluster, config: Config, out: Path | None) -> None:
    from vobert_model.training import Summary
    from vobert_workers.kafka.models.training_jobs import learn_next, renew

    if out:
        check_writable(out)
    elif config.model_folder:
        folder = config.model_folder
        raise VobertError(f"the model to renew is the folder {folder}; give --out {folder}, or a new folder")
    with progress_bar() as progress:
        if out:
            model = Model(config.model_folder).held() if config.model_folder else Releases(cluster).required()
            write_model(out, successor := learn_next(cluster, model, config, progress))
            source = FolderStore(config.model_folder) if config.model_folder else TopicStore(cluster)
            _carry(source, FolderStore(out))
        else:
            successor = renew(cluster, config, progress)
    say(*account(successor.part("summary", Summary)))
    say(f"The model {successor.id} passed its trial, and is {f'in {out}' if out else 'now current'}.")


def _iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
