# Apart, since Boost is slow to compile and nothing else sees it.
file(GLOB http_sources CONFIGURE_DEPENDS http/*.cpp)
add_library(suri_http STATIC ${http_sources})
target_include_directories(suri_http PUBLIC ${PROJECT_SOURCE_DIR}/apps)
target_link_libraries(suri_http PUBLIC suri_base PRIVATE Boost::headers)

file(GLOB sources CONFIGURE_DEPENDS *.cpp routes/*.cpp)
add_library(suri_server STATIC ${sources})
target_compile_definitions(suri_server PRIVATE SURI_VERSION="${PROJECT_VERSION}")
target_link_libraries(suri_server PUBLIC suri_http suri_protocol PRIVATE suri_web OpenSSL::Crypto)
