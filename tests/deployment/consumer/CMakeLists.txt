# Another project, which uses the client alone: from FITD_GIT_URL if that is set, and else installed.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(FITD_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(fitd GIT_REPOSITORY ${FITD_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(fitd)
else()
  find_package(fitd 1.0 REQUIRED)
endif()

add_executable(consumer ${SOURCE})
target_link_libraries(consumer PRIVATE fitd::client)
