cmake_minimum_required(VERSION 3.21)
project(fastfair LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

option(FASTFAIR_WERROR "Treat compiler warnings as errors" OFF)
set(FASTFAIR_SANITIZE "" CACHE STRING "Value of -fsanitize=, such as address,undefined")

find_package(Threads REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# No -ffast-math: it would delete the checks for NaN. -fno-math-errno lets square roots vectorise.
add_library(options INTERFACE)
target_include_directories(options INTERFACE cpp)
target_link_libraries(options INTERFACE Threads::Threads)
target_compile_options(options INTERFACE
  -Wall -Wextra -Wno-psabi -fno-math-errno -ffp-contract=fast $<$<BOOL:${FASTFAIR_WERROR}>:-Werror>)
if(FASTFAIR_SANITIZE)
  target_compile_options(options INTERFACE
    -fsanitize=${FASTFAIR_SANITIZE} -fno-sanitize-recover=all -g1 -O1)
  target_link_options(options INTERFACE -fsanitize=${FASTFAIR_SANITIZE})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS cpp/*.simd.cpp)
list(REMOVE_ITEM sources ${simd_sources})

# CMAKE_UNITY_BUILD joins the bindings alone, so that pybind11 is compiled once.
file(GLOB_RECURSE kernel_sources cpp/*.cpp)
list(FILTER kernel_sources EXCLUDE REGEX "/bindings/[^/]*$")
set_source_files_properties(${kernel_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

Python_add_library(_core MODULE WITH_SOABI ${sources})
target_link_libraries(_core PRIVATE options pybind11::headers)
install(TARGETS _core DESTINATION fastfair)

# Every *.simd.cpp is compiled once for each level. The linker keeps the first copy of an inline
# function that it meets, so the levels are linked from the most portable up.
function(add_simd_level level)
  add_library(simd_${level} OBJECT ${simd_sources})
  target_compile_definitions(simd_${level} PRIVATE FASTFAIR_LEVEL=${level})
  target_compile_options(simd_${level} PRIVATE ${ARGN})
  target_link_libraries(simd_${level} PRIVATE options)
  target_link_libraries(_core PRIVATE $<TARGET_OBJECTS:simd_${level}>)
  add_dependencies(_core simd_${level})
endfunction()

add_simd_level(baseline)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" FASTFAIR_X86)
if(FASTFAIR_X86)
  add_simd_level(avx2 -march=x86-64-v3)
  add_simd_level(avx512 -march=x86-64-v4)
endif()

add_custom_command(
  OUTPUT _objects.cpp
  COMMAND Python::Interpreter -m cython --cplus -3 --module-name fastfair._objects
          ${CMAKE_CURRENT_SOURCE_DIR}/fastfair/_objects.pyx -o _objects.cpp
  DEPENDS fastfair/_objects.pyx)
Python_add_library(_objects MODULE WITH_SOABI ${CMAKE_CURRENT_BINARY_DIR}/_objects.cpp)
install(TARGETS _objects DESTINATION fastfair)
