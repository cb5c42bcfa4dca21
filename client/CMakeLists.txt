file(GLOB library_sources CONFIGURE_DEPENDS *.cc)
add_library(fitd_client STATIC ${library_sources})
fitd_target(fitd_client)
target_include_directories(fitd_client PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(fitd_client PUBLIC cxx_std_20)
target_link_libraries(fitd_client PUBLIC fitd_messages absl::status absl::statusor absl::time
                                  PRIVATE fitd_health gRPC::grpc++ absl::cord absl::strings)

# All of fitctl but main(), so that tests can link to it.
fitd_sources(fitctl_sources fitctl)
list(FILTER fitctl_sources EXCLUDE REGEX "/main\\.cc$")
add_library(fitctl_parts STATIC ${fitctl_sources})
fitd_target(fitctl_parts)
target_link_libraries(fitctl_parts PUBLIC fitd_client fmt::fmt
                                   PRIVATE absl::strings OpenSSL::Crypto PkgConfig::utf8proc)
target_compile_definitions(fitctl_parts PUBLIC FITD_VERSION="${PROJECT_VERSION}")

add_executable(fitctl fitctl/main.cc)
fitd_target(fitctl)
target_link_libraries(fitctl PRIVATE fitctl_parts CLI11::CLI11)

# This code waits on the server and on libraries, so more optimization only lengthens the build.
target_compile_options(fitd_client PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_options(fitctl_parts PRIVATE $<$<CONFIG:Release>:-Og>)
target_compile_options(fitctl PRIVATE $<$<CONFIG:Release>:-Og>)
