include_guard()
include(FetchContent)

# nlohmann/json 3.11.3, for both the command and posenc::c.
set(POSENC_PINNED_JSON https://github.com/nlohmann/json.git 9cca280a4d0ccf0c08f47a99aa71d1b0e52f8d03 CACHE INTERNAL "")

# Declares a download at a commit, which unlike a tag cannot be moved. POSENC_<NAME>_REPOSITORY and
# POSENC_<NAME>_COMMIT replace the defaults, as for a mirror. Further arguments go to FetchContent_Declare.
function(posenc_declare_download name repository commit)
  string(TOUPPER POSENC_${name} setting)
  if(DEFINED ${setting}_REPOSITORY)
    set(repository ${${setting}_REPOSITORY})
  endif()
  if(DEFINED ${setting}_COMMIT)
    set(commit ${${setting}_COMMIT})
  endif()
  message(STATUS "posenc: no suitable ${name} is installed; fetching ${repository} at ${commit}")
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${commit} ${ARGN})
endfunction()

# Downloads a header-only library without running its CMake, and sets <name>_SOURCE_DIR.
macro(posenc_fetch_headers name repository commit)
  posenc_declare_download(${name} ${repository} ${commit} SOURCE_SUBDIR no-cmake)
  FetchContent_MakeAvailable(${name})
  FetchContent_GetProperties(${name})
endmacro()
