"""A subscription that follows its publishers' QoS, as they come and go."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks


class MatchedSubscription:
    """No one QoS will do. A reliable subscription hears nothing from a best-effort publisher, and a best-effort one
    loses most large messages from a reliable publisher.

    `on_lost` is told how many messages were sent but never arrived. With it, `overwritten` is counted too.
    """

    def __init__(
        self,
        node: Node,
        message_type: type,
        topic: str,
        on_message: Callable[[Any], None],
        *,
        depth: int,
        on_lost: Callable[[int], None] | None = None,
    ) -> None:
        self.message_type, self.topic = message_type, topic
        self._node, self._on_message, self._depth, self._on_lost = node, on_message, depth, on_lost
        self._subscription: Any = None
        self.publishers = self._missed = self._lost = 0
        self.reliable, self._latched = True, False
        self.follow_publishers()

    @property
    def overwritten(self) -> int:
        """How many messages arrived, but were pushed out of the queue by later ones before they were taken."""
        return max(0, self._missed - self._lost)

    def follow_publishers(self) -> None:
        offers = [publisher.qos_profile for publisher in self._node.get_publishers_info_by_topic(self.topic)]
        self.publishers = len(offers)
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = bool(offers) and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        if self._subscription is None or (offers and (reliable, latched) != (self.reliable, self._latched)):
            self.reliable, self._latched = reliable, latched
            self.close()
            self._subscribe()

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _subscribe(self) -> None:
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if self.reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if self._latched else DurabilityPolicy.VOLATILE,
        )
        # The default callbacks would warn of a mismatch that is about to be mended.
        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        callback: Callable[..., None] = self._on_message
        self._last_number: int | None = None
        if self._on_lost:
            events.message_lost = self._note_lost
            # Humble's rclpy gives no sequence numbers.
            callback = self._receive_numbered if hasattr(Subscription, "CallbackType") else callback
        self._subscription = self._node.create_subscription(
            self.message_type, self.topic, callback, qos, event_callbacks=events
        )

    def _note_lost(self, status: Any) -> None:
        assert self._on_lost
        self._lost += status.total_count_change
        self._on_lost(status.total_count_change)

    def _receive_numbered(self, message: Any, info: dict[str, Any]) -> None:
        number, last = info.get("publication_sequence_number"), self._last_number
        # Two publishers count apart.
        self._last_number = number if self.publishers <= 1 else None
        if number and last:
            self._missed += max(0, number - last - 1)
        self._on_message(message)
