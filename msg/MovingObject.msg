# One moving object in one image.

# Stays with the object and is never reused. The same number is the id of its Detection2D.
uint64 id

# Pixels, counted from the top left corner of the image.
vision_msgs/BoundingBox2D box

# From 0 to 1.
float64 score

uint32 area_px

# Time since the object was first seen.
float64 age_s

# True if it was seen moving in this image, or is carried on from a look a moment ago.
# False if it is hidden or has stopped, and this is where its track expects it.
bool measured

# Pixels per second relative to the ground (x right, y down), and the standard deviation of each part.
float64[2] velocity_px
float64 velocity_sigma_px

# False if there is no calibration or recent pose, or if the object's ray misses the ground.
# The fields below are then zero.
bool ground_valid

# Metres and metres per second in the array's world_frame_id (ENU). Covariances are 3x3, row-major.
geometry_msgs/Point position
float64[9] position_covariance
geometry_msgs/Vector3 velocity
float64[9] velocity_covariance
