"""Publishes the node's health on /diagnostics (REP 107)."""

import statistics

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from uav_mod.ros.health import Health, Level, Period

COUNTERS = {
    "received": "frames_received",
    "answered": "frames_answered",
    "skipped": "frames_skipped",
    "unusable": "frames_unusable",
    "lost": "frames_lost_in_transport",
    "overwritten": "frames_overwritten",
    "faults": "faults",
}


class Diagnostics:
    def __init__(self, node: Node, health: Health) -> None:
        self._node, self._health = node, health
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def publish(self, state: str, camera: str, facts: dict[str, str]) -> None:
        problems = self._health.problems()
        totals = {key: str(self._health.totals[event]) for event, key in COUNTERS.items()}
        values = {"state": state} | facts | _figures(self._health.end_period()) | totals
        status = DiagnosticStatus(
            level=bytes([problems[0].level if problems else Level.OK]),
            name=f"{self._node.get_fully_qualified_name().lstrip('/')}: detector",
            message="; ".join(problem.message for problem in problems) or state,
            hardware_id=camera,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)


def _figures(period: Period) -> dict[str, str]:
    latencies_ms, detector_ms = (period.times_ms.get(name, [0.0]) for name in ("latency", "detector"))
    figures = {
        "input_rate_hz": period.counts["received"] / period.length_s,
        "output_rate_hz": period.counts["answered"] / period.length_s,
        "latency_ms": statistics.median(latencies_ms),
        "max_latency_ms": max(latencies_ms),
        "detector_ms": statistics.median(detector_ms),
    }
    return {key: f"{value:.1f}" for key, value in figures.items()}
