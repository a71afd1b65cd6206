"""What workers count, for Prometheus. No label holds anything from a log line."""

from prometheus_client import Counter, Gauge, Histogram, Info

LINES_RECEIVED = Counter("vobert_lines_received", "Lines read from the input topics")
LINES_NEW = Counter("vobert_lines_new_template", "Lines that fit none of the model's templates")
LINES_LATE = Counter("vobert_lines_late", "Lines that came after a later one's window had closed")
LINES_SCORED = Counter("vobert_lines_scored", "Lines scored")
WINDOWS_CLOSED = Counter("vobert_windows_closed", "Windows closed")
WINDOWS_EARLY = Counter("vobert_windows_closed_early", "Windows closed early to stay within memory")
WINDOWS_SCORED = Counter("vobert_windows_scored", "Windows scored")
WINDOWS_ANOMALOUS = Counter("vobert_windows_anomalous", "Windows found anomalous")
ALERTS = Counter("vobert_alerts", "Alerts published")
ALERTS_WITHHELD = Counter("vobert_alerts_withheld", "Findings that were not published", ["reason"])
ALERTS_DELIVERED = Counter("vobert_alerts_delivered", "Alerts that a sink has taken", ["sink"])
REFUSED = Counter("vobert_records_refused", "Records sent to the dead-letter topic", ["role"])
LOST = Counter("vobert_records_lost", "Records that the brokers deleted before they were read", ["role"])

LAG = Gauge("vobert_lag_records", "Records of this worker's partitions that are still to be read", ["role"])
READY = Gauge("vobert_ready", "1 while the role is in its group and nothing holds it up", ["role"])
OPEN_WINDOWS = Gauge("vobert_open_windows", "Entities with an open window")
HELD_BYTES = Gauge("vobert_held_bytes", "The memory that open windows take")
CLOCK_DELAY = Gauge("vobert_clock_delay_seconds", "How far the slowest input partition is behind the present")
DRIFT = Gauge("vobert_drift_ratio", "The share of recent lines that are new, in the service with the most")
RETRAIN_ADVISED = Gauge("vobert_retrain_advised", "1 while the logs have drifted from what the model learned")
MODEL_IGNORED = Gauge("vobert_model_ignored", "1 while the worker cannot use the newest model")
SINK_HELD = Gauge("vobert_sink_held", "1 while alerts wait for a sink that is down or set up wrong", ["sink"])
LATENCY = Histogram(
    "vobert_score_latency_seconds",
    "From the closing of a batch of windows to their verdicts",
    buckets=(0.05, 0.1, 0.25, 0.5, 1, 2, 5, 15, 60, 600),
)
MODEL = Info("vobert_model", "The model in use")
