# Builds a stand-in for a ROS message package, from its own folder and from the definitions that bags are read by.
foreach(package ament_cmake rosidl_default_generators geometry_msgs std_msgs)
  find_package(${package} REQUIRED)
endforeach()

get_filename_component(definitions ../../uav_mod/io/definitions/${PROJECT_NAME} ABSOLUTE)
file(GLOB shared RELATIVE ${definitions} ${definitions}/msg/*.msg)
list(TRANSFORM shared PREPEND "${definitions}:")
file(GLOB own RELATIVE ${PROJECT_SOURCE_DIR} msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${shared} ${own} DEPENDENCIES geometry_msgs std_msgs)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
