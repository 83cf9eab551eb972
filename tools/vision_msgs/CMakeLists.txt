cmake_minimum_required(VERSION 3.16)
project(vision_msgs)
include(../message_package.cmake)
