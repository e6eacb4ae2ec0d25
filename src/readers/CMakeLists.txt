add_library(posenc_readers STATIC EXCLUDE_FROM_ALL readers.cpp)
target_link_libraries(posenc_readers PUBLIC posenc::posenc nlohmann_json::nlohmann_json)
# With the flags of the Python binding, which could not otherwise tell the types of the policies that these make.
target_link_libraries(posenc_readers PRIVATE posenc::dispatch)
target_compile_definitions(posenc_readers INTERFACE POSENC_COMPILED_READERS)
# More optimisation would take longer than it could ever save.
target_compile_options(posenc_readers PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(posenc_readers PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
