"""The lifecycle node. Configuring loads the detector, activating subscribes, and cleaning up frees the GPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from uav_mod.errors import UavModError
from uav_mod.io.messages import NODE_NAME
from uav_mod.ros.diagnostics import Diagnostics
from uav_mod.ros.health import Health, Level
from uav_mod.ros.outputs import Outputs
from uav_mod.ros.parameters import Parameters
from uav_mod.ros.session import Session
from uav_mod.ros.supervisor import Supervisor
from uav_mod.ros.transport import return_free_memory

GRAPH_PERIOD_S = 0.2
DIAGNOSTICS_PERIOD_S = 1.0
TRIM_PERIOD_S = 15.0
SUCCESS = TransitionCallbackReturn.SUCCESS


class DetectorNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__(NODE_NAME, automatically_declare_parameters_from_overrides=True)
        self._service_change_state.callback = partial(self._answer_always, self._service_change_state.callback)
        self._supervisor: Supervisor | None = None
        self._outputs: Outputs | None = None
        self._session: Session | None = None
        self._next_track_id, self._load_error, self._idle_state = 1, "", "unconfigured"
        self._settings = Parameters(self, is_configured=lambda: self._supervisor is not None)
        self._health = Health(self._log)
        self._diagnostics = Diagnostics(self, self._health)
        # On the node's own clock, these would stop whenever a bag pauses.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(GRAPH_PERIOD_S, self._follow_publishers, clock=steady)
        self.create_timer(DIAGNOSTICS_PERIOD_S, self._publish_diagnostics, clock=steady)
        self.create_timer(TRIM_PERIOD_S, return_free_memory, clock=steady)

    def autostart(self) -> bool:
        """False if the node was to start and could not. The cause has been logged."""
        if not self._settings.current.node.autostart:
            return True
        return self.trigger_configure() == SUCCESS and self.trigger_activate() == SUCCESS

    def drain(self) -> bool:
        """True once frames have stopped coming, and all have been answered and delivered."""
        if self._session and self._outputs:
            if not self._session.drain():
                return False
            self._outputs.await_delivery(Duration(seconds=2))
        return True

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        configuration = self._settings.current
        try:
            self._supervisor = Supervisor(configuration.detector, configuration.node, self._health, self._next_track_id)
        except Exception as error:  # rclpy would swallow it without a word.
            self._load_error = str(error) if isinstance(error, UavModError) else f"{type(error).__name__}: {error}"
            self._health.report(self._load_error, Level.ERROR)
            return TransitionCallbackReturn.FAILURE
        self._outputs = Outputs(self, configuration.node.every_frame)
        self._load_error, self._idle_state = "", "inactive"
        return SUCCESS

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        assert self._supervisor and self._outputs
        self._session = Session(self, self._settings, self._health, self._supervisor, self._outputs)
        self._health.inform(f"listening on {self._session.images.topic}, with {self._supervisor.description}")
        return SUCCESS

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        if self._session:
            self._session.close()
        self._session = None
        return SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        if self._supervisor and self._outputs:
            self._next_track_id = self._supervisor.close()
            self._outputs.close()
        self._supervisor, self._outputs, self._idle_state = None, None, "unconfigured"
        return SUCCESS

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        self.on_cleanup(state)
        self._idle_state = "finalized"
        return SUCCESS

    def on_error(self, state: Any) -> TransitionCallbackReturn:
        return self.on_cleanup(state)

    def _answer_always(self, change_state: Callable[[Any, Any], Any], request: Any, response: Any) -> Any:
        """rclpy raises at a transition id that the present state lacks, and leaves the caller waiting."""
        try:
            return change_state(request, response)
        except rclpy_implementation.RCLError:
            self.get_logger().warning(f"there is no lifecycle transition {request.transition.id} from this state")
            response.success = False
            return response

    def _follow_publishers(self) -> None:
        if self._session:
            self._session.follow_publishers()

    def _publish_diagnostics(self) -> None:
        if self._load_error:
            self._health.report(self._load_error, Level.ERROR)
        facts = self._supervisor.report() if self._supervisor else {}
        if not self._session:
            self._diagnostics.publish(self._idle_state, "", facts)
            return
        self._session.images.report_problems()
        facts["frames_queued"] = str(len(self._session.inbox))
        self._diagnostics.publish("active", self._session.images.topic, facts)

    def _log(self, level: Level, message: str) -> None:
        # rclpy ties a severity to each line that logs.
        if level == Level.OK:
            self.get_logger().info(message)
        elif level == Level.WARN:
            self.get_logger().warning(message)
        else:
            self.get_logger().error(message)
