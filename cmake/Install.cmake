include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/posenc)

install(DIRECTORY include/posenc TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
if(POSENC_BUNDLES_XSIMD)
  install(DIRECTORY ${xsimd_SOURCE_DIR}/include/xsimd TYPE INCLUDE)
  install(FILES ${xsimd_SOURCE_DIR}/LICENSE TYPE DOC RENAME LICENSE.xsimd)
endif()

install(TARGETS posenc EXPORT posenc)
install(EXPORT posenc NAMESPACE posenc:: FILE posencTargets.cmake DESTINATION ${package_dir})
configure_package_config_file(cmake/posencConfig.cmake.in posencConfig.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(posencConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/posencConfig.cmake ${PROJECT_BINARY_DIR}/posencConfigVersion.cmake
  cmake/posencFindXsimd.cmake cmake/posencDispatch.cmake cmake/posencCuda.cmake DESTINATION ${package_dir})
install(DIRECTORY src/dispatch DESTINATION ${package_dir}/src)

# The prefix is found from the file's own place, so that an installation can be moved.
file(RELATIVE_PATH pkg_config_to_prefix ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
set(pkg_config_requires "")
if(NOT POSENC_BUNDLES_XSIMD)
  set(pkg_config_requires xsimd)
endif()
configure_file(cmake/posenc.pc.in posenc.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/posenc.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME posenc-${PROJECT_VERSION})
  set(CPACK_SOURCE_IGNORE_FILES /build/ /[.]git/)
  include(CPack)
endif()
