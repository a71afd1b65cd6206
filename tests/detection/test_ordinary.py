"""Ordinary logs that leave a signal little to go on."""

from dataclasses import replace

import pytest

from tests import samples
from tests.samples import ODD, record
from vobert_model.columns import Coded
from vobert_model.templates import Catalog
from vobert_workers.pipeline.config import load_config
from vobert_workers.pipeline.parse import Parser
from vobert_workers.pipeline.scan import windows_of
from vobert_workers.pipeline.training.train import train, train_on, unwatched


@pytest.mark.parametrize("calm", [0, 2000])
def test_a_service_whose_windows_fit_within_a_second_is_judged_by_novelty(scanned, tmp_path, calm):
    """On an unkeyed topic, all lines of such a window tie with its edges."""

    def unkeyed(windows):
        source = Coded.of([f"logs:{row % 3}" for row in range(len(windows.lines))])
        return replace(windows, lines=replace(windows.lines, source=source))

    busy = [record(i // 100, samples.CYCLE[i % 4].format(i), service="busy") for i in range(3200)]
    log, config = samples.write(tmp_path / "history.jsonl", busy + samples.base(calm)), load_config()
    stream = map(unkeyed, windows_of([log], Parser(config, Catalog()), config))
    assert train_on(stream, tmp_path / "model", config, unwatched).thin == ["busy"]
    assert not scanned(tmp_path / "model", busy[:3])
    assert len(scanned(tmp_path / "model", [record(0, ODD, service="busy")])) == 1


def test_in_another_script_a_routine_error_excuses_only_its_like(scanned, tmp_path):
    history = [
        record(i, "查询缓慢", level="error") if i % 200 == 7 else record(i, "订单已收到") for i in range(1000)
    ]
    train([samples.write(tmp_path / "history.jsonl", history)], tmp_path / "model", load_config())
    assert not scanned(tmp_path / "model", [record(0, "数据库查询缓慢", level="error")])
    assert scanned(tmp_path / "model", [record(0, "磁盘损坏无法写入", level="error")])
