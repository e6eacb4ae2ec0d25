foreach(name IN ITEMS context_shift paged_batch quantised_cache mla own_store image_positions tables)
  posenc_add_example(${name} SOURCES ${name}.cpp)
endforeach()

find_package(OpenMP COMPONENTS CXX QUIET)
if(OpenMP_CXX_FOUND)
  posenc_add_example(threaded_prefill SOURCES threaded_prefill.cpp LIBRARIES OpenMP::OpenMP_CXX)
endif()
