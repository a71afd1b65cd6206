"""The labelled packs: where each has its files, and how it is measured."""

from dataclasses import dataclass

import common

from vobert_workers.pipeline.opening import open_model

HDFS_PREVALENCE = 0.0293  # of anomalous blocks in the whole data set


@dataclass(frozen=True)
class Pack:
    name: str
    train: str
    test: str
    labels: str
    settings: str = ""
    measure: str = "f1"
    prevalence: float | None = None

    def open(self, folder, workshop):
        name = self.train.partition(".")[0].replace("/", "-")
        return open_model(workshop.model(name, folder / self.train, self.settings))


def hdfs(name, train="train", test="test", labels="labels"):
    paths = f"hdfs/{train}.log", f"hdfs/{test}.log", f"hdfs/{labels}.csv"
    return Pack(name, *paths, common.HDFS, prevalence=HDFS_PREVALENCE)


def plain(name, folder, *options):
    return Pack(name, f"{folder}/train.jsonl", f"{folder}/test.jsonl", f"{folder}/labels.csv", *options)


BGL = plain("BGL", "bgl", common.BGL, "mcc")
PACKS = [
    hdfs("HDFS"),
    hdfs("reworded", test="test-reworded"),
    hdfs("order", test="test-order", labels="labels-order"),
    hdfs("dirty", train="train-dirty"),
    BGL,
    plain("OpenStack", "openstack"),
]
