cmake_minimum_required(VERSION 3.16)
project(hello C)

find_package(quay 0.1 REQUIRED)
add_executable(shared ../hello.c)
target_link_libraries(shared quay::quay)
add_executable(static ../hello.c)
target_link_libraries(static quay::static)
