cmake_minimum_required(VERSION 3.16)
project(px4_msgs)
include(../message_package.cmake)
