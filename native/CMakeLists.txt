cmake_minimum_required(VERSION 3.21)
project(teecost CXX)

option(TEECOST_TESTS "Build the tests, and treat warnings as errors" OFF)
set(TEECOST_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options(-Wall -Wextra -Wshadow -Wconversion)
if(TEECOST_TESTS)
  add_compile_options(-Werror)
endif()
if(TEECOST_SANITIZE OR (TEECOST_TESTS AND CMAKE_CROSSCOMPILING))
  # Little optimisation, since compiling takes far longer than the tests.
  set(only_tested ON)
  set(CMAKE_CXX_FLAGS_RELEASE -Og)
endif()
if(TEECOST_SANITIZE)
  # This build is never sent to a host, so code that this CPU cannot run would only cost time.
  file(STRINGS /proc/cpuinfo avx512 REGEX avx512f LIMIT_COUNT 1)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT avx512)
    add_compile_definitions("HWY_BROKEN_TARGETS=(HWY_AVX2-1)")
  endif()
  add_compile_options(-fsanitize=${TEECOST_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TEECOST_SANITIZE})
endif()
include_directories(${PROJECT_SOURCE_DIR})

# The installed tree is copied to hosts as it is, so it brings its own libraries.
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")

add_library(common STATIC common/options.cc common/ssbd.cc)

# A new source in one of these folders needs no entry here.
set(sources common/enclave.cc common/isa.cc common/memory.cc common/phases.cc common/team.cc)
foreach(folder kernels joins scans queries)
  file(GLOB found CONFIGURE_DEPENDS ${folder}/*.cc)
  list(APPEND sources ${found})
endforeach()
list(FILTER sources EXCLUDE REGEX "(_test|/main)\\.cc$")
if(only_tested AND CMAKE_CROSSCOMPILING)
  # No test calls these, and they hold nothing that depends on the CPU.
  list(FILTER sources EXCLUDE REGEX "_command\\.cc$")
elseif(TEECOST_SANITIZE STREQUAL thread)
  # Slow to compile, and either without threads or out of the tests' reach.
  list(FILTER sources EXCLUDE REGEX "(_command|/histogram_simd)\\.cc$")
endif()
add_library(kernels STATIC ${sources})
find_package(Threads REQUIRED)
target_link_libraries(kernels PUBLIC common Threads::Threads)
# Aligned loops keep a variant's speed from depending on where the linker happens to put it.
target_compile_options(kernels PRIVATE -falign-loops=64)
# These loops are the object of study: the compiler must neither vectorise nor unroll them.
set_source_files_properties(kernels/histogram.cc joins/cache_join.cc joins/pht.cc
  joins/radix_pass.cc PROPERTIES COMPILE_OPTIONS
  "-fno-tree-vectorize;-fno-tree-slp-vectorize;-fno-unroll-loops")
# The compiler would gather this one's scalar stores into vectors, by way of the stack.
set_source_files_properties(joins/block_sort.cc PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
# Else Copy may become memcpy, whose stores bypass the cache and outrun the other three kernels.
set_source_files_properties(kernels/stream.cc PROPERTIES COMPILE_OPTIONS -fno-builtin
  SKIP_PRECOMPILE_HEADERS ON)
find_package(hwy 1.0 CONFIG QUIET)
if(hwy_FOUND)
  target_compile_definitions(kernels PUBLIC TEECOST_HIGHWAY)
  target_link_libraries(kernels PUBLIC hwy::hwy hwy::hwy_contrib)
  if(hwy_VERSION VERSION_LESS 1.0.5)
    # Debian 12's. Its least set on x86 is SSSE3, and below that it has no vectors at all.
    target_compile_definitions(kernels PUBLIC TEECOST_OLD_HIGHWAY)
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
      target_compile_options(kernels PUBLIC -mssse3)
    endif()
  endif()
else()
  message(STATUS "Highway not found: building the portable variants only")
endif()

add_executable(teecost-kernel kernels/main.cc)
target_link_libraries(teecost-kernel PRIVATE kernels)
add_executable(teecost-launch launch/launch.cc)
target_link_libraries(teecost-launch PRIVATE common)
add_executable(teecost-inside launch/inside.cc)
target_link_libraries(teecost-inside PRIVATE common)
add_executable(teecost-supervise launch/supervise.cc launch/descendants.cc launch/resources.cc)
target_link_libraries(teecost-supervise PRIVATE common)
add_executable(teecost-lock launch/lock.cc)
target_link_libraries(teecost-lock PRIVATE common)
add_executable(teecost-guest launch/guest.cc)
target_link_libraries(teecost-guest PRIVATE common)
add_executable(teecost-probe probe/probe.cc)
add_executable(teecost-trial launch/trial.cc)

file(GLOB sources CONFIGURE_DEPENDS net/*.cc netbench/*.cc proxy/*.cc)
list(FILTER sources EXCLUDE REGEX "(_test|main)\\.cc$")
add_library(net STATIC ${sources})
target_link_libraries(net PUBLIC common Threads::Threads)
add_executable(teecost-net netbench/main.cc)
add_executable(teecost-proxy proxy/main.cc)
add_executable(teecost-agent agent/files.cc agent/frames.cc agent/main.cc agent/serve.cc)

# These go into enclave images, which need not have a C library. An old static glibc has threads
# only if all of libpthread is linked.
set(standalone teecost-agent teecost-net teecost-proxy)
set(CMAKE_REQUIRED_LINK_OPTIONS -static)
set(CMAKE_REQUIRED_LIBRARIES -Wl,--whole-archive -lpthread -Wl,--no-whole-archive)
include(CheckCXXSourceCompiles)
if(NOT TEECOST_SANITIZE)
  check_cxx_source_compiles("int main() {}" TEECOST_STATIC)
endif()
foreach(program ${standalone})
  target_link_libraries(${program} PRIVATE net)
  if(TEECOST_STATIC)
    target_link_libraries(${program} PRIVATE -static ${CMAKE_REQUIRED_LIBRARIES})
    set_target_properties(${program} PROPERTIES INSTALL_RPATH "" SKIP_BUILD_RPATH ON)
  endif()
endforeach()

set(programs teecost-guest teecost-inside teecost-launch teecost-lock teecost-probe
  teecost-supervise teecost-trial ${standalone})
foreach(program ${programs} teecost-kernel)
  target_link_options(${program} PRIVATE -static-libstdc++ -static-libgcc
    -Wl,--gc-sections -Wl,--strip-debug)
endforeach()
# These are loaded into other people's programs, so they show nothing of their C++ library.
foreach(name accept argument)
  add_library(teecost-${name} MODULE preload/${name}.cc)
  set_target_properties(teecost-${name} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden)
  target_link_options(teecost-${name} PRIVATE -static-libstdc++ -static-libgcc -Wl,--as-needed
    -Wl,--exclude-libs,ALL -Wl,--gc-sections -Wl,--strip-debug)
endforeach()
target_link_libraries(teecost-accept PRIVATE net ${CMAKE_DL_LIBS})
set_target_properties(common net PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Two parts are built and installed apart: `tools`, which every run needs, and `kernel`.
set(tools ${programs} teecost-accept teecost-argument)
set(kernel teecost-kernel)
foreach(part tools kernel)
  add_custom_target(${part})
  add_dependencies(${part} ${${part}})
  install(TARGETS ${${part}} RUNTIME_DEPENDENCY_SET ${part} DESTINATION bin COMPONENT ${part})
  install(RUNTIME_DEPENDENCY_SET ${part} DESTINATION lib COMPONENT ${part}
    DIRECTORIES ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES}
    PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread)\\.so")
endforeach()

if(TEECOST_TESTS)
  find_package(GTest REQUIRED)
  file(GLOB tests CONFIGURE_DEPENDS */*_test.cc)
  if(TEECOST_SANITIZE STREQUAL thread)
    # The build for the other sanitizers has the programs, and the tests without threads.
    get_directory_property(targets BUILDSYSTEM_TARGETS)
    set_target_properties(${targets} PROPERTIES EXCLUDE_FROM_ALL ON)
    list(FILTER tests EXCLUDE REGEX "/(block_sort|histogram|options|random_access)_test\\.cc$")
  endif()
  add_executable(teecost-tests ${tests})
  target_link_libraries(teecost-tests PRIVATE kernels net GTest::gtest_main)
  if(only_tested)
    # Parsing these is most of a small file's time. Other builds still notice a missing #include.
    set(headers <algorithm> <atomic> <chrono> <functional> <map> <mutex> <optional> <set> <span>
      <string> <thread> <vector>)
    target_precompile_headers(kernels PRIVATE ${headers})
    target_precompile_headers(teecost-tests PRIVATE ${headers} <random> <gtest/gtest.h>)
    # Its many unrolled loops are slow to optimise and hardly run.
    set_source_files_properties(kernels/histogram_simd.cc PROPERTIES
      COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
  endif()
endif()
