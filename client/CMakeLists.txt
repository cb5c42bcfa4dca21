file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(fitd_client STATIC ${sources})
add_library(fitd::client ALIAS fitd_client)
fitd_target(fitd_client)
fitd_join_sources(fitd_client)
target_include_directories(fitd_client PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(fitd_client PUBLIC cxx_std_20)
target_link_libraries(fitd_client PUBLIC fitd_messages absl::status absl::statusor absl::time
                                  PRIVATE fitd_health gRPC::grpc++ absl::cord absl::strings)
# This code waits on the server and on libraries, so more optimization only lengthens the build.
target_compile_options(fitd_client PRIVATE $<$<CONFIG:Release>:-O1>)
