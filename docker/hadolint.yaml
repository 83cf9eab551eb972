failure-threshold: style
ignored:
  - DL3008 # ROS's apt repository keeps only its newest versions, so they cannot be pinned.
  - SC1091 # The sourced files are in the image.
