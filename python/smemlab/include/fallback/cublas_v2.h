/* Declarations only, for where cuBLAS is not installed: a file that mentions it still compiles,
 * so that its own kernels can run. */
#pragma once

#include <cuda_runtime.h>
#include <library_types.h>
#ifdef __cplusplus
#include <cuda_bf16.h>
#include <cuda_fp16.h>
extern "C" {
#endif

typedef struct cublasContext *cublasHandle_t;
typedef cudaDataType cublasDataType_t;

typedef enum {
    CUBLAS_STATUS_SUCCESS = 0,
    CUBLAS_STATUS_NOT_INITIALIZED = 1,
    CUBLAS_STATUS_ALLOC_FAILED = 3,
    CUBLAS_STATUS_INVALID_VALUE = 7,
    CUBLAS_STATUS_ARCH_MISMATCH = 8,
    CUBLAS_STATUS_MAPPING_ERROR = 11,
    CUBLAS_STATUS_EXECUTION_FAILED = 13,
    CUBLAS_STATUS_INTERNAL_ERROR = 14,
    CUBLAS_STATUS_NOT_SUPPORTED = 15,
    CUBLAS_STATUS_LICENSE_ERROR = 16
} cublasStatus_t;
typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C } cublasOperation_t;
typedef enum { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE } cublasPointerMode_t;
typedef enum { CUBLAS_GEMM_DEFAULT = -1, CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99 } cublasGemmAlgo_t;
typedef enum {
    CUBLAS_DEFAULT_MATH,
    CUBLAS_TENSOR_OP_MATH,
    CUBLAS_PEDANTIC_MATH,
    CUBLAS_TF32_TENSOR_OP_MATH
} cublasMath_t;
typedef enum {
    CUBLAS_COMPUTE_16F = 64,
    CUBLAS_COMPUTE_32F = 68,
    CUBLAS_COMPUTE_32F_PEDANTIC = 69,
    CUBLAS_COMPUTE_64F = 70,
    CUBLAS_COMPUTE_32I = 72,
    CUBLAS_COMPUTE_32F_FAST_16F = 74,
    CUBLAS_COMPUTE_32F_FAST_16BF = 75,
    CUBLAS_COMPUTE_32F_FAST_TF32 = 77
} cublasComputeType_t;

cublasStatus_t cublasCreate(cublasHandle_t *);
cublasStatus_t cublasDestroy(cublasHandle_t);
cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t);
cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t);
cublasStatus_t cublasSetPointerMode(cublasHandle_t, cublasPointerMode_t);
cublasStatus_t cublasSetVector(int, int, const void *, int, void *, int);
cublasStatus_t cublasGetVector(int, int, const void *, int, void *, int);
cublasStatus_t cublasSetMatrix(int, int, int, const void *, int, void *, int);
cublasStatus_t cublasGetMatrix(int, int, int, const void *, int, void *, int);
const char *cublasGetStatusName(cublasStatus_t);
const char *cublasGetStatusString(cublasStatus_t);

#define SMEMLAB_GEMM_SHAPE cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int

#define SMEMLAB_GEMMS(letter, Real)                                                                \
    cublasStatus_t cublas##letter##gemm(SMEMLAB_GEMM_SHAPE, const Real *, const Real *, int,       \
                                        const Real *, int, const Real *, Real *, int);             \
    cublasStatus_t cublas##letter##gemmBatched(SMEMLAB_GEMM_SHAPE, const Real *,                   \
                                               const Real *const *, int, const Real *const *, int, \
                                               const Real *, Real *const *, int, int);             \
    cublasStatus_t cublas##letter##gemmStridedBatched(                                             \
        SMEMLAB_GEMM_SHAPE, const Real *, const Real *, int, long long, const Real *, int,         \
        long long, const Real *, Real *, int, long long, int);

#define SMEMLAB_BLAS(letter, Real)                                                                 \
    SMEMLAB_GEMMS(letter, Real)                                                                    \
    cublasStatus_t cublas##letter##asum(cublasHandle_t, int, const Real *, int, Real *);           \
    cublasStatus_t cublas##letter##nrm2(cublasHandle_t, int, const Real *, int, Real *);           \
    cublasStatus_t cublas##letter##scal(cublasHandle_t, int, const Real *, Real *, int);           \
    cublasStatus_t cublas##letter##copy(cublasHandle_t, int, const Real *, int, Real *, int);      \
    cublasStatus_t cublas##letter##axpy(cublasHandle_t, int, const Real *, const Real *, int,      \
                                        Real *, int);                                              \
    cublasStatus_t cublas##letter##dot(cublasHandle_t, int, const Real *, int, const Real *, int,  \
                                       Real *);                                                    \
    cublasStatus_t cublas##letter##gemv(cublasHandle_t, cublasOperation_t, int, int, const Real *, \
                                        const Real *, int, const Real *, int, const Real *,        \
                                        Real *, int);                                              \
    cublasStatus_t cublas##letter##geam(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, \
                                        int, const Real *, const Real *, int, const Real *,        \
                                        const Real *, int, Real *, int);

SMEMLAB_BLAS(S, float)
SMEMLAB_BLAS(D, double)

/* In C++ the compute type may also be given as a data type, so any enumeration will do. */
cublasStatus_t cublasGemmEx(SMEMLAB_GEMM_SHAPE, const void *, const void *, cudaDataType, int,
                            const void *, cudaDataType, int, const void *, void *, cudaDataType,
                            int, int compute_type, cublasGemmAlgo_t);
cublasStatus_t cublasGemmStridedBatchedEx(SMEMLAB_GEMM_SHAPE, const void *, const void *,
                                          cudaDataType, int, long long, const void *, cudaDataType,
                                          int, long long, const void *, void *, cudaDataType, int,
                                          long long, int, int compute_type, cublasGemmAlgo_t);

#ifdef __cplusplus
SMEMLAB_GEMMS(H, __half)
}
#endif
