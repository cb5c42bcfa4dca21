# One library for each folder. A layer links only to layers defined before it.
function(fitd_layer folder)
  fitd_sources(sources ${folder})
  add_library(fitd_${folder} STATIC ${sources})
  fitd_target(fitd_${folder})
  fitd_join_sources(fitd_${folder})
  target_link_libraries(fitd_${folder} ${ARGN})
  if(FITD_COVERAGE)
    # More optimization would merge and drop lines.
    target_compile_options(fitd_${folder} PRIVATE --coverage -O1)
    target_link_options(fitd_${folder} PUBLIC --coverage)
  endif()
endfunction()

fitd_layer(base PUBLIC absl::status absl::statusor absl::strings absl::cord fmt::fmt
                PRIVATE TBB::tbb)
target_compile_options(fitd_base PUBLIC ${FITD_ARCH_FLAGS})
if(FITD_SANITIZE STREQUAL thread)
  target_compile_definitions(fitd_base PRIVATE FITD_PLAIN_THREADS)
endif()

# What numerical code builds with. x86-64-v3 lacks the AES instructions that Highway would otherwise
# require of its AVX2 target, and fitd threads Eigen's work itself.
add_library(fitd_numerics INTERFACE)
target_link_libraries(fitd_numerics INTERFACE Eigen3::Eigen hwy::hwy Boost::headers)
target_compile_definitions(fitd_numerics INTERFACE HWY_DISABLE_PCLMUL_AES EIGEN_DONT_PARALLELIZE)
if(NOT FITD_COVERAGE)
  target_compile_options(fitd_numerics INTERFACE $<$<CONFIG:Release>:-O3>)
endif()
target_compile_options(fitd_numerics INTERFACE -fno-math-errno)

fitd_layer(math PUBLIC fitd_base PRIVATE fitd_numerics)
fitd_layer(table PUBLIC fitd_base absl::flat_hash_map
                 PRIVATE fitd_numerics FastFloat::fast_float PkgConfig::utf8proc
                         simdjson::simdjson ZLIB::ZLIB)
fitd_layer(features PUBLIC fitd_table
                    PRIVATE fitd_math fitd_numerics hwy::hwy_contrib PkgConfig::regex PkgConfig::utf8proc
                            ${FITD_STEMMER})
fitd_layer(learners PUBLIC fitd_math PRIVATE fitd_numerics)
fitd_layer(runtime PUBLIC fitd_features fitd_learners PRIVATE ZLIB::ZLIB)

# These also go into the embedded runtime, which is a shared library.
set_target_properties(fitd_base fitd_math fitd_table fitd_features fitd_learners fitd_runtime
                      PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_include_directories(fitd_table PRIVATE ${FITD_RUNTIME_HEADERS})
add_subdirectory(embedded)

# Only the layers from here on know protobuf.
fitd_layer(wire PUBLIC fitd_runtime fitd_messages)
fitd_layer(training PUBLIC fitd_wire)
fitd_layer(evaluation PUBLIC fitd_training)
fitd_layer(search PUBLIC fitd_evaluation)
fitd_layer(interop PUBLIC fitd_training
                   PRIVATE fitd_onnx_messages FastFloat::fast_float nlohmann_json::nlohmann_json
                           simdjson::simdjson)
fitd_layer(store PUBLIC fitd_base absl::cleanup
                 PRIVATE absl::time Boost::headers CURL::libcurl OpenSSL::Crypto PkgConfig::regex PostgreSQL::PostgreSQL
                         pugixml::pugixml SQLite::SQLite3)
fitd_layer(registry PUBLIC fitd_evaluation fitd_interop fitd_store PRIVATE spdlog::spdlog)
fitd_layer(monitoring PUBLIC fitd_registry PRIVATE spdlog::spdlog)
fitd_layer(jobs PUBLIC fitd_search fitd_registry PRIVATE spdlog::spdlog)
target_compile_definitions(fitd_jobs PRIVATE FITD_VERSION="${PROJECT_VERSION}")
