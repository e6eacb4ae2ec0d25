# Sets `result` to the include folders of the enclosing project's xsimd, else of an installed xsimd 8.1 or later,
# else to nothing. Only the headers are taken: Debian's CMake package links a library, xtl, that it does not install.
function(posenc_find_xsimd result)
  set(${result} "" PARENT_SCOPE)
  if(TARGET xsimd)
    set(${result} $<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES> PARENT_SCOPE)
    return()
  endif()

  find_path(POSENC_XSIMD_INCLUDE_DIR xsimd/xsimd.hpp HINTS ${ARGN} DOC "The folder that holds xsimd/xsimd.hpp")
  if(POSENC_XSIMD_INCLUDE_DIR)
    file(READ ${POSENC_XSIMD_INCLUDE_DIR}/xsimd/config/xsimd_config.hpp config)
    string(REGEX MATCH "XSIMD_VERSION_MAJOR ([0-9]+).*XSIMD_VERSION_MINOR ([0-9]+)" _ "${config}")
    if("${CMAKE_MATCH_1}.${CMAKE_MATCH_2}" VERSION_GREATER_EQUAL 8.1)
      set(${result} ${POSENC_XSIMD_INCLUDE_DIR} PARENT_SCOPE)
    endif()
  endif()
endfunction()
