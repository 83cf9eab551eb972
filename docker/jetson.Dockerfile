# ROS 2 Humble on JetPack 6.1 or 6.2, with JetPack's TensorRT 10.3. This image has never been built.
#   docker build -f docker/jetson.Dockerfile -t uav_mod .
FROM nvcr.io/nvidia/l4t-jetpack:r36.4.0
ARG DEBIAN_FRONTEND=noninteractive

# JetPack's Docker has no BuildKit, so ADD has no --chmod.
ADD https://raw.githubusercontent.com/ros/rosdistro/master/ros.key /usr/share/keyrings/ros.gpg
RUN chmod 644 /usr/share/keyrings/ros.gpg \
    && echo "deb [signed-by=/usr/share/keyrings/ros.gpg] http://packages.ros.org/ros2/ubuntu jammy main" \
        > /etc/apt/sources.list.d/ros2.list \
    && apt-get update && apt-get install -y --no-install-recommends \
        build-essential python3-colcon-common-extensions python3-dev python3-scipy python3-venv \
        ros-humble-mavros-msgs ros-humble-ros-base ros-humble-rosbag2-storage-mcap \
        ros-humble-vision-msgs ros-humble-visualization-msgs \
    && rm -rf /var/lib/apt/lists/*

# What torch 2.8 links to. The `cudss` package would bring libcudss.so.1, and neither tells the loader where it is.
ADD https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2204/arm64/cuda-keyring_1.1-1_all.deb /tmp/
RUN dpkg --install /tmp/cuda-keyring_1.1-1_all.deb \
    && apt-get update && apt-get install -y --no-install-recommends cuda-cupti-12-6 libcudss0-cuda-12 libopenblas0 \
    && echo /usr/lib/aarch64-linux-gnu/libcudss/12 > /etc/ld.so.conf.d/cudss.conf && ldconfig \
    && rm -rf /var/lib/apt/lists/*

# PyPI's torch cannot use an Orin's GPU. TensorRT comes from the system's packages.
ARG TORCH_INDEX=https://pypi.jetson-ai-lab.io/jp6/cu126
COPY . /workspace/src/uav_mod
RUN PIP_NO_CACHE_DIR=1 /workspace/src/uav_mod/tools/install --venv /opt/venv --torch-index "$TORCH_INDEX" --no-doctor

WORKDIR /workspace
RUN . /opt/ros/humble/setup.sh && colcon build --cmake-args -DBUILD_TESTING=OFF

ENV PATH=/opt/venv/bin:$PATH XDG_CACHE_HOME=/cache
ENTRYPOINT ["/workspace/src/uav_mod/docker/entrypoint"]
CMD ["ros2", "launch", "uav_mod", "detector.launch.py"]
