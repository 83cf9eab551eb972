"""The rows of detections.txt and objects.csv."""

from enum import IntEnum

from uav_mod.results import GroundState, MovingObject

OBJECT_COLUMNS = "frame,stamp,id,left,top,width,height,score,vx_px,vy_px"


class GroundColumns(IntEnum):
    """How much objects.csv says of the ground. Each kind has the columns of the one before."""

    NONE = 0
    METRES = 1
    LAT_LON = 2


def mot_row(frame_number: int, found: MovingObject) -> str:
    """MOTChallenge counts pixels from 1, and ends with a world position that 2D results leave at -1."""
    left, top, width, height = found.box
    box = f"{left + 1:.2f},{top + 1:.2f},{width:.2f},{height:.2f}"
    return f"{frame_number},{found.track_id},{box},{found.score:.4f},-1,-1,-1\n"


def objects_header(ground: int) -> str:
    return OBJECT_COLUMNS + ("", ",x,y,vx,vy", ",x,y,vx,vy,lat,lon")[ground] + "\n"


def object_row(frame_number: int, stamp_s: float, found: MovingObject, ground: int, timed: bool = True) -> str:
    """Where nothing states the time, the stamp and the speeds are left empty."""
    box = ",".join(f"{value:.2f}" for value in found.box)
    stamp, velocity = (f"{stamp_s:.6f}", "{:.2f},{:.2f}".format(*found.velocity)) if timed else ("", ",")
    cells = [str(frame_number), stamp, str(found.track_id), box, f"{found.score:.4f}", velocity]
    if ground >= GroundColumns.METRES:
        cells.append(_metres(found.ground, timed))
    if ground >= GroundColumns.LAT_LON:
        cells.append(_lat_lon(found.ground))
    return ",".join(cells) + "\n"


def _metres(state: GroundState | None, timed: bool) -> str:
    if state is None:
        return ",,,"
    velocity = "{:.3f},{:.3f}".format(*state.velocity_mps) if timed else ","
    return "{:.3f},{:.3f},".format(*state.position_m) + velocity


def _lat_lon(state: GroundState | None) -> str:
    """Eight decimals are a millimetre."""
    return "," if state is None or state.lat is None else f"{state.lat:.8f},{state.lon:.8f}"
