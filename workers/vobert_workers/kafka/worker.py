"""A worker: one process that runs one role, or all of them."""

import asyncio
import signal
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

import structlog
from aiokafka.errors import KafkaError

from vobert_model.directory import Model
from vobert_model.errors import VobertError
from vobert_workers.kafka.bus.clients import Cluster, explain
from vobert_workers.kafka.bus.records import Partition
from vobert_workers.kafka.bus.topics import create_topics
from vobert_workers.kafka.models.renewal import Renewal
from vobert_workers.kafka.models.supply import BusSupply, FolderSupply
from vobert_workers.kafka.models.trainer import Job
from vobert_workers.kafka.roles.alert import Alert
from vobert_workers.kafka.roles.forward import forward_roles
from vobert_workers.kafka.roles.parse import Parse
from vobert_workers.kafka.roles.window import Window
from vobert_workers.kafka.runtime.logs import tame_logs
from vobert_workers.kafka.runtime.probes import serving
from vobert_workers.kafka.runtime.role import Role
from vobert_workers.kafka.runtime.runner import Runner
from vobert_workers.kafka.runtime.watchdog import Watchdog
from vobert_workers.pipeline.config import Config

log = structlog.get_logger()


def work(name: str, model: Model | None, config: Config, drain: bool = False) -> None:
    """Run the role called `name`, or "all", until a signal or the end of a drain.

    It needs the main thread. Given a model it follows that model's folder, and otherwise the bus.
    """
    if drain and name != "all":
        raise VobertError("--drain needs every role in one process; run 'vobert worker all --drain'")
    if model and config.stated["model"].get("retrain_every", "never") != "never":
        remedy = "send the model with 'vobert model publish' and name no folder, or remove the setting"
        raise VobertError(f"[model] retrain_every is for workers that take models from the bus; {remedy}")
    sinks = forward_roles(config) if name in ("forward", "all") else []
    if name == "forward" and not sinks:
        raise VobertError("there is no sink to forward to; add a [[sinks]] table to the configuration")
    tame_logs()
    watchdog = Watchdog(config.kafka.seconds("stall_timeout"))
    try:
        with serving(config.metrics, watchdog), Cluster(config.kafka) as cluster, ExitStack() as stack:
            create_topics(cluster)
            roles: list[Role] = []
            if name != "forward":
                supply: FolderSupply | BusSupply
                if model:
                    supply, model = FolderSupply(model.folder), model.held()
                else:
                    supply = BusSupply(cluster)
                    job: Job = "begin" if drain else "await_history"
                    model = supply.first(job if name in ("score", "all") else None, config, watchdog)
                    config = config.under(model)
                roles = _roles(name, model, config, cluster)
                renewal, model = Renewal(supply, roles, model.id, config), None
                if not drain:
                    stack.enter_context(renewal.running(partial(_leads, watchdog, config)))
            if drain:
                _wait_until_alone(cluster, [*roles, *sinks])
            asyncio.run(_run([*roles, *sinks], cluster, watchdog, drain))
    finally:
        watchdog.dismiss()


def _roles(name: str, model: Model, config: Config, cluster: Cluster) -> list[Role]:
    """In the order in which lines pass through them."""
    roles: list[Role] = []
    if name in ("parse", "all"):
        roles.append(Parse(config, model, cluster))
    if name in ("window", "all"):
        roles.append(Window(config))
    if name in ("score", "all"):
        from vobert_workers.kafka.roles.score import Score  # imports torch

        roles.append(Score(config, model))
    if name in ("alert", "all"):
        roles.append(Alert(config, model, cluster))
    return roles


def _leads(watchdog: Watchdog, config: Config) -> bool:
    """The scorers' group gives its first partition to one worker, and that one retrains."""
    first = Partition(config.kafka.named("windows"), 0)
    return any(first in runner.partitions for runner in watchdog.runners)


def _wait_until_alone(cluster: Cluster, roles: Sequence[Role]) -> None:
    """A drain would cut other workers' windows short. One that was killed stays in its group for a while."""
    deadline = time.monotonic() + cluster.settings.seconds("session_timeout") + 3
    while busy := cluster.busy([role.group for role in roles]):
        if time.monotonic() > deadline:
            raise VobertError(f"other workers are running in {', '.join(busy)}; stop them before --drain")
        time.sleep(0.5)


async def _run(roles: Sequence[Role], cluster: Cluster, watchdog: Watchdog, drain: bool) -> None:
    runners = watchdog.runners = [Runner(role, cluster) for role in roles]
    signalled = asyncio.Event()

    def on_signal() -> None:
        watchdog.expect_exit()
        signalled.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, on_signal)
    tasks = [asyncio.create_task(runner.run()) for runner in runners]
    ending: list[asyncio.Task[object]] = [asyncio.create_task(signalled.wait())]
    if drain:
        ending.append(asyncio.create_task(_drain(runners, cluster)))

    running = {*tasks, *ending}
    failure: BaseException | None = None
    while not failure and running.issuperset(ending):
        done, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        failure = next(filter(None, [task.exception() for task in done]), None)
    if drain and not failure and not ending[-1].done():
        failure = VobertError("the drain was interrupted; run it again to finish")

    watchdog.expect_exit(failure := _explained(failure))
    for runner in runners:
        runner.stop()
    results = await asyncio.gather(*tasks, return_exceptions=True)
    if failure := failure or _explained(next(filter(None, results), None)):
        raise failure


def _explained(failure: BaseException | None) -> BaseException | None:
    """Faust wraps the errors of sending."""
    cause = failure and (failure.__cause__ if isinstance(failure.__cause__, KafkaError) else failure)
    return explain(cause) if isinstance(cause, KafkaError) else failure


async def _drain(runners: Sequence[Runner], cluster: Cluster) -> None:
    """Finish each role at the end of its input, once the role before it has finished."""
    for runner in runners:
        role = runner.role
        topics = await role.topics()
        if role.fault and not role.interruptible:
            raise VobertError(role.fault)
        runner.goal = await asyncio.to_thread(cluster.ends, topics)
        well_at = time.monotonic()
        while not (await asyncio.wait([runner.finished], timeout=1))[0]:
            if not role.fault:
                well_at = time.monotonic()
            elif time.monotonic() - well_at > role.settings.seconds("stall_timeout"):
                raise VobertError(f"{role.name} cannot finish: {role.detail or role.fault}")
        runner.finished.result()
    log.info("drained")
