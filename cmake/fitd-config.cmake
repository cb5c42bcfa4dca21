# find_package(fitd) reads this, and defines the target fitd::client.
include(CMakeFindDependencyMacro)
# gRPC's own search for its dependencies compiles C.
enable_language(C)
find_dependency(Threads)
find_dependency(absl CONFIG)
find_dependency(Protobuf MODULE)
find_dependency(gRPC CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/fitd-targets.cmake)
