set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Only the numerical layers repay the compile time of -O3; they ask for it themselves.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_program(FITD_CCACHE ccache)
if(FITD_CCACHE AND PROJECT_IS_TOP_LEVEL)
  # Relative paths let checkouts in different folders share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
                                  ${FITD_CCACHE})
endif()
find_program(FITD_MOLD mold)
if(FITD_MOLD)
  add_link_options(-fuse-ld=mold)
endif()
# Every job starts a process, and each needless shared library slows that start.
add_link_options(LINKER:--as-needed LINKER:--gc-sections)

# One instruction set for all files: Eigen's inline functions must not differ between them.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT FITD_PORTABLE)
  set(FITD_ARCH_FLAGS -march=x86-64-v3)
endif()

set(FITD_WARNINGS -Wall -Wextra -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports these falsely inside std::string and std::optional (GCC bugs 105329, 80635).
  list(APPEND FITD_WARNINGS -Wno-restrict -Wno-maybe-uninitialized)
  # It takes sources that are compiled together for headers.
  list(APPEND FITD_WARNINGS -Wno-subobject-linkage)
endif()
if(FITD_WERROR)
  list(APPEND FITD_WARNINGS -Werror)
endif()

if(FITD_SANITIZE)
  add_compile_options(-fsanitize=${FITD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer
                      -g1)
  add_link_options(-fsanitize=${FITD_SANITIZE})
endif()
