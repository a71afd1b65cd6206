"""The checks of model, sinks and bus."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from vobert_model.alerting.watchers import Knowledge
from vobert_model.directory import Model
from vobert_model.errors import VobertError
from vobert_plugins.sinks import Courier, open_sinks
from vobert_workers.cli.arguments import ROLES
from vobert_workers.cli.doctor.finding import Finding, guarded
from vobert_workers.cli.doctor.sample import judge_sample
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.kafka.bus.rights import lacking_rights, may_create
from vobert_workers.kafka.bus.stretches import sample
from vobert_workers.kafka.bus.topics import input_topics, missing_topics, plans
from vobert_workers.kafka.models.releases import Releases
from vobert_workers.pipeline.config import Config

_SAMPLED_TOPICS = 10


class Doctor:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._model: Model | None = None
        self._couriers: list[Courier] = []

    def examine(self) -> Iterator[Finding]:
        """The model goes before the input, as it holds the settings by which records are read."""
        if self._config.model_folder:
            yield from guarded("model", self._check_model(None))
        yield from guarded("sinks", self._check_sinks())
        yield from guarded("brokers", self._check_bus())

    def _check_model(self, cluster: Cluster | None) -> Iterator[Finding]:
        """The model that workers would take: from the bus, or else from its folder."""
        from vobert_model.network.encoder import Encoder, fetch  # these import torch
        from vobert_model.scoring.scorer import Scorer

        model = Releases(cluster).working() if cluster else Model(Path(self._config.model.path)).held()
        if not model:
            Encoder(fetch(self._config.model.encoder))
            yield Finding(
                "model", "ok", "none yet; the encoder loads, and workers will learn one from the input"
            )
            return
        self._config = self._config.under(model)
        Scorer.of(model, self._config.detection)
        Knowledge.of(model)
        self._model = model
        yield Finding(
            "model", "ok", f"{model.folder} loads, and knows {len(model.catalog.templates):,} templates"
        )

    def _check_sinks(self) -> Iterator[Finding]:
        self._couriers = open_sinks(self._config.sinks)
        if not self._couriers:
            yield Finding("sinks", "ok", f"none; alerts go only to {self._config.kafka.alerts_topic}")
        for courier in self._couriers:
            yield from guarded("sinks", _check_sink(courier))

    def _check_bus(self) -> Iterator[Finding]:
        settings = self._config.kafka
        with Cluster(settings) as cluster:
            yield Finding("brokers", "ok", f"reached {', '.join(settings.brokers)} by {settings.protocol}")
            if not self._config.model_folder:
                yield from guarded("model", self._check_model(cluster))
            yield from guarded("input", self._check_input(cluster))
            yield from guarded("topics", _check_own_topics(cluster))
            yield from guarded("rights", self._check_rights(cluster))

    def _check_input(self, cluster: Cluster) -> Iterator[Finding]:
        found = input_topics(cluster)
        for name in self._config.kafka.input_names:
            if name not in found:
                remedy = "start the shipper that fills it, or correct [kafka] input_topics"
                yield Finding("input", "failed", f"the topic {name} does not exist; {remedy}")
        if not found and not self._config.kafka.input_names:
            yield Finding("input", "failed", "no topic fits [kafka] input_topics; correct its patterns")
        for name in sorted(found)[:_SAMPLED_TOPICS]:
            yield from judge_sample(name, sample(cluster, name), self._config, self._model)

    def _check_rights(self, cluster: Cluster) -> Iterator[Finding]:
        roles = [role for role in ROLES if role != "forward"] + [f"forward.{c.name}" for c in self._couriers]
        settings = self._config.kafka
        inputs = {*settings.input_names, *(input_topics(cluster) if settings.input_patterns else ())}
        if lacking := list(lacking_rights(cluster, inputs, roles)):
            remedy = "have an administrator grant them with kafka-acls.sh"
            yield Finding("rights", "failed", f"the workers lack the rights below; {remedy}", lacking)
        else:
            yield Finding("rights", "ok", "the brokers deny nothing that the workers need")


def _check_sink(courier: Courier) -> Iterator[Finding]:
    yield Finding("sinks", "ok", f"{courier.name}: {asyncio.run(courier.check())}")


def _check_own_topics(cluster: Cluster) -> Iterator[Finding]:
    try:
        missing = missing_topics(cluster)
    except VobertError as error:
        if "Authorization" not in str(error):
            raise
        missing = plans(cluster.settings)  # they cannot even be seen
    disk = f"up to {sum(plan.most_bytes for plan in missing) / 2**30:.1f} GiB of disk for each replica"
    if not missing:
        yield Finding("topics", "ok", "vobert's own topics exist")
    elif may_create(cluster, missing):
        yield Finding(
            "topics", "ok", f"the first worker will create {len(missing)} topics, which take {disk}"
        )
    else:
        remedy = f"have an administrator run the commands below, and expect {disk}"
        commands = [plan.command(cluster.settings) for plan in missing]
        yield Finding("topics", "failed", f"vobert may not create its topics; {remedy}", commands)
