"""Prometheus metrics. No label names a repository or an account."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.deliveries = Counter(
            "crossgate_deliveries", "Webhook deliveries, by our reply", ["status"], registry=registry
        )
        for status in (202, 400, 401, 413, 503):  # Prometheus sees no increase in a series' first value.
            self.deliveries.labels(status)
        self.requests = Counter(
            "crossgate_github_requests", "Requests to GitHub", ["api", "status"], registry=registry
        )
        self.verdicts = Counter(
            "crossgate_verdicts", "Decisions added to the ledger", ["verdict", "reason"], registry=registry
        )
        self.event_to_check = Histogram(
            "crossgate_event_to_check_seconds",
            "Time from a delivery to the check run that answers it",
            buckets=(0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800),
            registry=registry,
        )
        self.database_up = Gauge(
            "crossgate_database_up", "1 if the database answered this scrape", registry=registry
        )
        self.waiting = Gauge(
            "crossgate_marks", "Work that is due or being retried", ["lane"], registry=registry
        )
        self.oldest_mark = Gauge(
            "crossgate_oldest_mark_seconds", "Age of the oldest waiting mark", ["lane"], registry=registry
        )
        self.budget_left = Gauge(
            "crossgate_rate_limit_remaining",
            "Requests or points left, for the installation that has fewest",
            ["api"],
            registry=registry,
        )
