# All of fitctl but main(), so that tests can link to it.
fitd_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
add_library(fitctl_parts STATIC ${sources})
fitd_target(fitctl_parts)
fitd_join_sources(fitctl_parts)
target_link_libraries(fitctl_parts PUBLIC fitd_client fmt::fmt
                                   PRIVATE absl::strings OpenSSL::Crypto PkgConfig::utf8proc)
target_compile_definitions(fitctl_parts PUBLIC FITD_VERSION="${PROJECT_VERSION}")

add_executable(fitctl main.cc)
fitd_target(fitctl)
target_link_libraries(fitctl PRIVATE fitctl_parts CLI11::CLI11)

# Like the client, it mostly waits.
target_compile_options(fitctl_parts PRIVATE $<$<CONFIG:Release>:-Og>)
target_compile_options(fitctl PRIVATE $<$<CONFIG:Release>:-Og>)

install(TARGETS fitctl COMPONENT programs)
