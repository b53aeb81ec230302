/* Stands in where NVTX is not installed. Its calls do nothing, as they do with no profiler. */
#pragma once

#include <stdint.h>

#define NVTX_VERSION 3
#define NVTX_EVENT_ATTRIB_STRUCT_SIZE ((uint16_t)sizeof(nvtxEventAttributes_t))
enum { NVTX_COLOR_ARGB = 1, NVTX_MESSAGE_TYPE_ASCII = 1 };

typedef uint64_t nvtxRangeId_t;

typedef struct {
    uint16_t version, size;
    uint32_t category;
    int32_t colorType;
    uint32_t color;
    int32_t messageType;
    union {
        const char *ascii;
    } message;
} nvtxEventAttributes_t;

/* A negative depth says that no tool keeps count of the ranges. */
#define SMEMLAB_NO_TOOL(value, argument) smemlab_nvtx_answer(((void)(argument), value))
static inline int smemlab_nvtx_answer(int value) {
    return value;
}

#define nvtxRangePushA(name) SMEMLAB_NO_TOOL(-2, name)
#define nvtxRangePush(name) SMEMLAB_NO_TOOL(-2, name)
#define nvtxRangePushEx(attributes) SMEMLAB_NO_TOOL(-2, attributes)
#define nvtxRangePop() SMEMLAB_NO_TOOL(-2, 0)
#define nvtxRangeStartA(name) SMEMLAB_NO_TOOL(0, name)
#define nvtxRangeStart(name) SMEMLAB_NO_TOOL(0, name)
#define nvtxRangeEnd(range) ((void)(range))
#define nvtxMarkA(name) ((void)(name))
#define nvtxMark(name) ((void)(name))
