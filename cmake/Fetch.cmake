include_guard()
include(FetchContent)

# Downloads a header-only library without running its CMake, and sets <name>_SOURCE_DIR.
macro(posenc_fetch_headers name repository tag)
  message(STATUS "posenc: no suitable ${name} is installed; fetching ${tag}")
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON SOURCE_SUBDIR no-cmake)
  FetchContent_MakeAvailable(${name})
  FetchContent_GetProperties(${name})
endmacro()
