fitd_sources(sources .)
add_executable(fitd ${sources})
fitd_target(fitd)
target_compile_definitions(fitd PRIVATE FITD_VERSION="${PROJECT_VERSION}")
target_link_libraries(
  fitd PRIVATE fitd_jobs fitd_services fitd_health fitd_inference_service fitd_reflection_service
               Boost::headers CLI11::CLI11 OpenSSL::SSL PkgConfig::prometheus PkgConfig::regex
               simdjson::simdjson spdlog::spdlog)

# gRPC's headers cost more than the handlers themselves, so read them once.
fitd_sources(grpc_sources grpc)
set_target_properties(fitd PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${grpc_sources} PROPERTIES UNITY_GROUP grpc)
set_source_files_properties(options.cc PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(http/http_server.cc PROPERTIES COMPILE_OPTIONS -O1)

install(TARGETS fitd COMPONENT programs)
