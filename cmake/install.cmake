# What `cmake --install` installs, and the two Debian packages that `cpack` makes of it.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/fitd)

set_target_properties(fitd_client PROPERTIES EXPORT_NAME client)
set_target_properties(fitd_messages PROPERTIES EXPORT_NAME messages)
set_target_properties(fitd_health PROPERTIES EXPORT_NAME health)
install(TARGETS fitd_client fitd_messages fitd_health EXPORT fitd-targets COMPONENT client
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT fitd-targets NAMESPACE fitd:: DESTINATION ${package_folder} COMPONENT client)
install(DIRECTORY client/include/fitd ${PROJECT_BINARY_DIR}/generated/fitd TYPE INCLUDE
        COMPONENT client FILES_MATCHING PATTERN *.h PATTERN *.grpc.pb.h EXCLUDE)
write_basic_package_version_file(fitd-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/fitd-config.cmake ${PROJECT_BINARY_DIR}/fitd-config-version.cmake
        DESTINATION ${package_folder} COMPONENT client)
if(FITD_CLIENT_ONLY)
  return()
endif()

install(DIRECTORY proto/fitd proto/inference DESTINATION ${CMAKE_INSTALL_DATADIR}/fitd/proto
        COMPONENT programs)
install(DIRECTORY docs/ TYPE DOC COMPONENT programs)
install(FILES deploy/fitd.service DESTINATION lib/systemd/system COMPONENT programs)
install(FILES deploy/fitd.sysusers DESTINATION lib/sysusers.d RENAME fitd.conf COMPONENT programs)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The fitd project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL programs client)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME fitd)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_DEPENDS ca-certificates)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/deploy/debian/postinst)
set(CPACK_DEBIAN_CLIENT_PACKAGE_NAME libfitd-dev)
set(CPACK_DEBIAN_CLIENT_PACKAGE_DEPENDS "libabsl-dev, libgrpc++-dev, libprotobuf-dev, protobuf-compiler-grpc")
set(CPACK_DEBIAN_PROGRAMS_DESCRIPTION "The server fitd and its command line fitctl.")
set(CPACK_DEBIAN_CLIENT_DESCRIPTION "The C++ client library.")
include(CPack)
