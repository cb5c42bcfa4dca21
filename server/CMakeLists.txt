add_subdirectory(console)

fitd_sources(sources api grpc http inference)
file(GLOB own_sources CONFIGURE_DEPENDS *.cc)
list(APPEND sources ${own_sources})
add_executable(fitd ${sources})
fitd_target(fitd)
target_compile_definitions(fitd PRIVATE FITD_VERSION="${PROJECT_VERSION}")
target_link_libraries(
  fitd PRIVATE fitd_jobs fitd_monitoring fitd_services fitd_health fitd_inference_service fitd_reflection_service
               fitd_csv_writer fitd_described_api fitd_pages nlohmann_json::nlohmann_json ZLIB::ZLIB
               Boost::headers CLI11::CLI11 gRPC::grpc OpenSSL::SSL PkgConfig::prometheus PkgConfig::regex
               simdjson::simdjson spdlog::spdlog)

set_source_files_properties(options.cc http/openapi.cc PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(http/http_server.cc PROPERTIES COMPILE_OPTIONS -O1)
fitd_join_sources(fitd)

install(TARGETS fitd COMPONENT programs)

add_subdirectory(arrow_helper)
add_subdirectory(rank_helper)
