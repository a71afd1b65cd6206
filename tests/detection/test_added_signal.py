import subprocess
import sys
from pathlib import Path

from tests import samples


def test_a_listed_signal_is_trained_stored_and_heard_and_earlier_models_still_open(
    base_file, base_model, tmp_path
):
    records = samples.base(200)
    for record in records[90:100]:
        record["message"] = samples.CYCLE[2].format(1)
    log, script = samples.write(tmp_path / "log", records), Path(__file__).with_name("added_signal.py")
    command = [sys.executable, script, base_file, log, base_model, tmp_path / "model"]
    earlier, later = samples.documents(subprocess.run(command, capture_output=True, text=True, check=False))
    assert "stutter" not in earlier["vobert"]["signals"]
    assert "lines stutter" in [cause["reason"] for cause in later["vobert"]["causes"]]
