# Another project, in C, which uses the installed runtime alone.
cmake_minimum_required(VERSION 3.25)
project(c_consumer LANGUAGES C)

find_package(fitd 1.0 REQUIRED COMPONENTS runtime)
add_executable(c_consumer ${SOURCE})
target_link_libraries(c_consumer PRIVATE fitd::runtime)
