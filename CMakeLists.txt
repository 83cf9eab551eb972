cmake_minimum_required(VERSION 3.16)
project(uav_mod)

# Or --symlink-install warns on meeting the link to msg/.
install(CODE "cmake_policy(SET CMP0009 NEW)")

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)

set(message_packages builtin_interfaces geometry_msgs std_msgs vision_msgs)
foreach(package ${message_packages})
  find_package(${package} REQUIRED)
endforeach()

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/MovingObject.msg
  msg/MovingObjectArray.msg
  DEPENDENCIES ${message_packages}
)

# rosidl exports NumPy's include folder, which CMake refuses if the virtual environment is inside the source tree.
set(python_messages ${PROJECT_NAME}__rosidl_generator_py)
if(TARGET ${python_messages})
  get_target_property(includes ${python_messages} INTERFACE_INCLUDE_DIRECTORIES)
endif()
if(includes)
  set_target_properties(${python_messages} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "$<BUILD_INTERFACE:${includes}>")
endif()

# rosidl has already claimed the Python package's name, so ament_python_install_package cannot be used.
ament_get_python_install_dir(python_dir)
set(package_dir ${python_dir}/${PROJECT_NAME})
install(DIRECTORY uav_mod/ DESTINATION ${package_dir}
  PATTERN "__pycache__" EXCLUDE
  PATTERN "*.pyc" EXCLUDE
  PATTERN "io/definitions/uav_mod/msg" EXCLUDE
)
# In the source tree this folder is a link to msg/.
install(DIRECTORY msg DESTINATION ${package_dir}/io/definitions/uav_mod)

file(GLOB programs CONFIGURE_DEPENDS scripts/*)
install(PROGRAMS ${programs} DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/uav-mod DESTINATION bin)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "__pycache__" EXCLUDE)
install(FILES launch/uav_mod_launch.py DESTINATION ${python_dir})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
