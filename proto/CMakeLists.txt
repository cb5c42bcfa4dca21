# fitd_proto_library(NAME ROOT folder FILES ... [GRPC]): the C++ for `FILES`, which are relative to
# `ROOT`: their messages, or with GRPC their services.
function(fitd_proto_library name)
  cmake_parse_arguments(ARG "GRPC" "ROOT" "FILES" ${ARGN})
  set(out ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  if(ARG_GRPC)
    set(suffix .grpc.pb)
    set(flags --grpc_out=${out} --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  else()
    set(suffix .pb)
    set(flags --cpp_out=${out})
  endif()
  list(TRANSFORM ARG_FILES PREPEND ${ARG_ROOT}/ OUTPUT_VARIABLE inputs)
  list(TRANSFORM ARG_FILES REPLACE "(.+)\\.proto" "${out}/\\1${suffix}.cc" OUTPUT_VARIABLE sources)
  list(TRANSFORM ARG_FILES REPLACE "(.+)\\.proto" "${out}/\\1${suffix}.h" OUTPUT_VARIABLE headers)
  add_custom_command(
    OUTPUT ${sources} ${headers}
    COMMAND protobuf::protoc -I${ARG_ROOT} -I${PROJECT_SOURCE_DIR}/proto ${flags} ${inputs}
    DEPENDS ${inputs} VERBATIM)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf)
  if(ARG_GRPC)
    target_link_libraries(${name} PUBLIC gRPC::grpc++)
    # gRPC's headers cost more than the stubs themselves, so read them once.
    set_target_properties(${name} PROPERTIES UNITY_BUILD ON)
    target_compile_options(${name} PRIVATE -O1)
  endif()
endfunction()

file(GLOB api CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} fitd/v1/*.proto)
fitd_proto_library(fitd_messages ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES ${api})

# The standard health service: its messages for the client, and its descriptor for reflection.
find_path(FITD_GRPC_PROTO_DIR grpc/health/v1/health.proto PATHS /usr/share/grpc-proto REQUIRED)
fitd_proto_library(fitd_health ROOT ${FITD_GRPC_PROTO_DIR} FILES grpc/health/v1/health.proto)

if(NOT FITD_CLIENT_ONLY)
  set(files inference/inference.proto)
  fitd_proto_library(fitd_inference ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES ${files})
  fitd_proto_library(fitd_inference_service ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES ${files} GRPC)
  target_link_libraries(fitd_inference_service PUBLIC fitd_inference)

  set(files grpc/reflection/v1alpha/reflection.proto)
  fitd_proto_library(fitd_reflection ROOT ${FITD_GRPC_PROTO_DIR} FILES ${files})
  fitd_proto_library(fitd_reflection_service ROOT ${FITD_GRPC_PROTO_DIR} FILES ${files} GRPC)
  target_link_libraries(fitd_reflection_service PUBLIC fitd_reflection)

  # libonnx's shared libraries would bring a second copy of Protocol Buffers into the process, and
  # slow the start of every job. So its messages are compiled from its own definitions.
  find_path(FITD_ONNX_PROTO_DIR onnx/onnx.proto REQUIRED)
  fitd_proto_library(fitd_onnx_messages ROOT ${FITD_ONNX_PROTO_DIR}/onnx FILES onnx.proto)

  add_library(fitd_csv_writer STATIC csv_writer.cc)
  fitd_target(fitd_csv_writer)
  target_link_libraries(fitd_csv_writer PUBLIC fitd_messages)

  # The API's descriptors with their comments, which generated code lacks.
  set(described ${PROJECT_BINARY_DIR}/generated/described_api.binpb)
  add_custom_command(
    OUTPUT ${described}
    COMMAND protobuf::protoc -I. --include_imports --include_source_info -o${described} ${api}
    DEPENDS ${api} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
  add_library(fitd_described_api STATIC described_api.cc ${described})
  fitd_target(fitd_described_api)
  set_source_files_properties(described_api.cc PROPERTIES OBJECT_DEPENDS ${described}
                              COMPILE_DEFINITIONS FITD_DESCRIBED_API="${described}")
  target_link_libraries(fitd_described_api PUBLIC protobuf::libprotobuf absl::strings)

  list(FILTER api INCLUDE REGEX _service)
  fitd_proto_library(fitd_services ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES ${api} GRPC)
  target_link_libraries(fitd_services PUBLIC fitd_messages)
endif()
