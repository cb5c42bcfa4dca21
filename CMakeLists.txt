cmake_minimum_required(VERSION 3.25)
project(fitd VERSION 0.1.0 LANGUAGES C CXX)

option(FITD_BUILD_TESTS "Build the tests, examples and benchmarks" OFF)
option(FITD_WERROR "Treat warnings as errors" OFF)
option(FITD_PORTABLE "Also run on x86-64 processors without AVX2, more slowly" OFF)
set(FITD_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(proto)
add_subdirectory(engine)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(examples)

if(FITD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
