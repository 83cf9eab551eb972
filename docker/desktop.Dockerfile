# ROS 2 Jazzy with torch and TensorRT, for a desktop GPU. This image has never been built.
#   docker build -f docker/desktop.Dockerfile -t uav_mod .
FROM ros:jazzy-ros-base

RUN apt-get update && apt-get install -y --no-install-recommends \
        python3-dev python3-venv ros-jazzy-mavros-msgs ros-jazzy-vision-msgs ros-jazzy-visualization-msgs \
    && rm -rf /var/lib/apt/lists/*

# The wheels bring CUDA with them.
COPY . /workspace/src/uav_mod
RUN PIP_NO_CACHE_DIR=1 /workspace/src/uav_mod/tools/install --venv /opt/venv --desktop-gpu --no-doctor

WORKDIR /workspace
RUN . /opt/ros/jazzy/setup.sh && colcon build --cmake-args -DBUILD_TESTING=OFF

ENV PATH=/opt/venv/bin:$PATH XDG_CACHE_HOME=/cache NVIDIA_DRIVER_CAPABILITIES=compute,utility
ENTRYPOINT ["/workspace/src/uav_mod/docker/entrypoint"]
CMD ["ros2", "launch", "uav_mod", "detector.launch.py"]
