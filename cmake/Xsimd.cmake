# The one dependency of posenc::posenc: the enclosing project's xsimd, else the system's, else a pinned download.
include(${CMAKE_CURRENT_LIST_DIR}/posencFindXsimd.cmake)

posenc_find_xsimd(xsimd_include)
set(POSENC_BUNDLES_XSIMD OFF)
if(NOT xsimd_include)
  include(${CMAKE_CURRENT_LIST_DIR}/Fetch.cmake)
  posenc_fetch_headers(xsimd https://github.com/xtensor-stack/xsimd.git
    80c23624ce008d937da7e845e528e82ce0cbf4e0)  # 14.2.0
  set(xsimd_include ${xsimd_SOURCE_DIR}/include)
  set(POSENC_BUNDLES_XSIMD ON)
endif()
target_include_directories(posenc SYSTEM INTERFACE "$<BUILD_INTERFACE:${xsimd_include}>")
