file(GLOB library_sources CONFIGURE_DEPENDS *.cc)
add_library(fitd_client STATIC ${library_sources})
fitd_target(fitd_client)
target_compile_features(fitd_client PUBLIC cxx_std_20)
target_link_libraries(fitd_client PUBLIC fitd_messages absl::status absl::statusor absl::time
                                  PRIVATE fitd_health gRPC::grpc++ absl::cord absl::strings)

fitd_sources(fitctl_sources fitctl)
add_executable(fitctl ${fitctl_sources})
fitd_target(fitctl)
target_link_libraries(fitctl PRIVATE fitd_client CLI11::CLI11 fmt::fmt PkgConfig::utf8proc)
target_compile_definitions(fitctl PRIVATE FITD_VERSION="${PROJECT_VERSION}")

# This code waits on the server and on libraries, so more optimization only lengthens the build.
target_compile_options(fitd_client PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_options(fitctl PRIVATE $<$<CONFIG:Release>:-Og>)
