# Everything that the detector knows after one image.

# The image's header.
std_msgs/Header header

uint8 STATUS_OK=0
# Too few frames so far. Nothing is measured.
uint8 STATUS_WARMING_UP=1
# The camera's own motion could not be estimated. Nothing is measured.
uint8 STATUS_CAMERA_MOTION_LOST=2
# The picture has stopped changing, as when a video link dies. Nothing is measured.
uint8 STATUS_FROZEN=3
uint8 status

# Takes points on the ground from the image of the previous output, stamped previous_stamp, to this image.
# 3x3, row-major, in the coordinates of the boxes. Both are zero unless homography_valid is true.
bool homography_valid
builtin_interfaces/Time previous_stamp
float64[9] homography

# The frame of the objects' positions and velocities: that of the odometry or of tf. Empty without poses.
string world_frame_id

MovingObject[] objects
