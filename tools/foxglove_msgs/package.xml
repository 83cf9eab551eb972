<?xml version="1.0"?>
<package format="3">
  <name>foxglove_msgs</name>
  <version>0.0.0</version>
  <description>The foxglove_msgs types that uav_mod uses, for tests and the demo where the real package is absent.</description>
  <maintainer email="maintainers@users.noreply.uavmod.example">uav_mod maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
