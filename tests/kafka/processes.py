"""`vobert worker` processes, and what they tell of themselves."""

import importlib
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import urllib.error
import urllib.request

from tests import samples
from tests.brokers import until

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["pytest", "torch", "vobert_model.scoring.scorer", "vobert_workers.kafka.worker"]
)


class Forked(_FORKS.Process):
    """The command, with the methods of a Popen. It is spared the seconds that its imports take."""

    def __init__(self, arguments, log, fault=None):
        super().__init__()
        self._job = list(map(str, arguments)), log, fault, dict(os.environ)
        self.start()

    def run(self):
        from vobert_workers.cli.main import main

        arguments, log, fault, environment = self._job
        os.dup2(os.open(log, os.O_WRONLY), 2)
        os.environ.clear()
        os.environ.update(environment)
        sys.modules["torch"].set_num_threads(1)
        if fault:
            importlib.import_module("tests.kafka.faulty").build_in(fault)
        sys.exit(main(arguments))

    def poll(self):
        return self.exitcode

    def wait(self, seconds=None):
        self.join(seconds)
        return self.exitcode

    def send_signal(self, number):
        if self.exitcode is None:
            os.kill(self.pid, number)


class Worker:
    """The installed command in the environment `env`, or else a fork with a `fault` of faulty.py."""

    def __init__(self, arguments, log, fault=None, env=None):
        self._log = log
        with log.open("w") as output:
            self.process = (
                subprocess.Popen([samples.VOBERT, "worker", *arguments], stderr=output, env=env)
                if env
                else Forked(["worker", *arguments], log, fault)
            )

    @property
    def log(self):
        return self._log.read_text()

    def until(self, condition):
        """Wait for `condition()`, but not beyond the worker's death."""
        until(lambda: self.process.poll() is not None or condition())
        assert self.process.poll() is None, self.log
        return self

    def said(self, text, times=1):
        until(lambda: self.log.count(text) >= times or self.process.poll() is not None)
        assert self.log.count(text) >= times, self.log
        return self

    def wait(self, status=0, seconds=180):
        assert self.process.wait(seconds) == status, self.log
        return self

    def stop(self):
        self.process.terminate()
        return self.wait(0, 30)

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()

    def get(self, path):
        port = re.search(r'"port": (\d+)', self.said("serving metrics").log)[1]
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", timeout=30) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()

    def metric(self, name):
        """The value of one of vobert's metrics, or of the process's."""
        found = re.search(rf"^(?:vobert_)?{re.escape(name)} (\S+)$", self.get("/metrics")[1], re.MULTILINE)
        return float(found[1]) if found else 0

    def ready(self):
        return self.until(lambda: self.get("/readyz")[0] == 200)
