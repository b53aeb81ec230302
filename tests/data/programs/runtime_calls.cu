// Prints what the runtime answers to good and bad calls. runtime_calls.txt is an H100's output.
#include <cstdio>
#include <cstdlib>
#include <thread>

static void show(const char *call, cudaError_t returned) {
    cudaError_t last = cudaGetLastError();
    printf("%s: %s%s\n", call, cudaGetErrorName(returned), last == returned ? "" : ", not recorded");
}
#define SHOW(...) show(#__VA_ARGS__, (__VA_ARGS__))
#define VALUE(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))

__device__ int table[4] = {1, 2, 3, 4};
__constant__ int factor;
__managed__ int counter = 5;
__shared__ int tile[32];
int ordinary[4];

__global__ void fill(int *out) {
    tile[threadIdx.x % 32] = 0;
    out[threadIdx.x] = table[threadIdx.x % 4] * factor + counter;
}
__global__ void idle() {}
__global__ void __launch_bounds__(64) bounded() {}
void on_host() {}

static int host[1024], *device, *other;
static const cudaMemcpyKind in = cudaMemcpyHostToDevice, out = cudaMemcpyDeviceToHost;

static void allocation() {
    void *p = host;
    size_t pitch = 0;
    SHOW(cudaMalloc(&p, 0));
    VALUE(p == nullptr);
    SHOW(cudaMalloc(nullptr, 4));
    SHOW(cudaMalloc(&p, size_t(1) << 50));
    SHOW(cudaMalloc(&p, 100));
    VALUE((size_t)p % 256);
    SHOW(cudaFree((char *)p + 4));
    SHOW(cudaFreeHost(p));
    SHOW(cudaFree(p));
    SHOW(cudaFree(p));
    SHOW(cudaMemcpy(p, host, 4, in));
    SHOW(cudaFree(nullptr));
    SHOW(cudaFree(host));
    SHOW(cudaFreeHost(nullptr));
    SHOW(cudaFreeHost(host));
    SHOW(cudaMallocHost(&p, 0));
    SHOW(cudaMallocHost(&p, 64));
    SHOW(cudaFree(p));
    SHOW(cudaFreeHost(p));
    SHOW(cudaMallocManaged(&p, 0));
    SHOW(cudaMallocManaged(&p, 64));
    SHOW(cudaFreeHost(p));
    SHOW(cudaFree(p));
    SHOW(cudaMallocPitch(&p, &pitch, 100, 3));
    VALUE(pitch);
    SHOW(cudaMemcpy2D(p, pitch, host, 100, 100, 3, in));
    SHOW(cudaMemcpy2D(p, pitch, host, 100, 100, 4, in));
    SHOW(cudaMemcpy2D(p, pitch, host, 50, 100, 3, in));
    SHOW(cudaMemset2D(p, 50, 0, 100, 3));
    SHOW(cudaMemset2D(p, pitch, 0, 100, 3));
    SHOW(cudaFree(p));
    SHOW(cudaHostGetDevicePointer(&p, host, 0));
    SHOW(cudaHostUnregister(host));
    SHOW(cudaHostRegister(host, sizeof host, 0));
    SHOW(cudaHostRegister(host, sizeof host, 0));
    SHOW(cudaHostGetDevicePointer(&p, host, 0));
    SHOW(cudaHostUnregister(host));
}

static void copies() {
    int *pinned, *managed;
    cudaMallocHost(&pinned, 400);
    cudaMallocManaged(&managed, 400);
    SHOW(cudaMemcpy(device, host, 400, in));
    SHOW(cudaMemcpy(device, host, 404, in));
    SHOW(cudaMemcpy(device + 1, host, 400, in));
    SHOW(cudaMemcpy(host, device, 404, out));
    SHOW(cudaMemcpy(device + 100, host, 4, in));
    SHOW(cudaMemcpy(device, host, 400, out));
    SHOW(cudaMemcpy(host, device, 400, in));
    SHOW(cudaMemcpy(other, device, 400, in));
    SHOW(cudaMemcpy(other, device, 400, out));
    SHOW(cudaMemcpy(host, host + 100, 400, in));
    SHOW(cudaMemcpy(host, host + 100, 400, out));
    SHOW(cudaMemcpy(device, host, 400, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(host, device, 400, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(host, device, 400, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(device, host, 400, cudaMemcpyDefault));
    SHOW(cudaMemcpy(host, host + 100, 400, cudaMemcpyDefault));
    SHOW(cudaMemcpy(device, host, 400, (cudaMemcpyKind)7));
    SHOW(cudaMemcpy(pinned, host, 400, in));
    SHOW(cudaMemcpy(pinned, device, 400, in));
    SHOW(cudaMemcpy(device, pinned, 400, out));
    SHOW(cudaMemcpy(pinned, host, 404, cudaMemcpyDefault));
    SHOW(cudaMemcpy(managed, host, 400, out));
    SHOW(cudaMemcpy(managed, device, 400, in));
    SHOW(cudaMemcpy(managed, host, 404, in));
    SHOW(cudaMemcpy(nullptr, host, 4, in));
    SHOW(cudaMemcpy(device, nullptr, 4, in));
    SHOW(cudaMemcpy(nullptr, nullptr, 0, in));
    SHOW(cudaMemset(device, 0, 404));
    SHOW(cudaMemset(host, 0, 4));
    SHOW(cudaMemset(pinned, 0, 4));
    SHOW(cudaMemset(nullptr, 0, 0));
    for (void *p : {(void *)host, (void *)(device + 1), (void *)pinned, (void *)managed}) {
        cudaPointerAttributes attributes;
        SHOW(cudaPointerGetAttributes(&attributes, p));
        printf("type %d, device %d, on the device %d, on the host %d\n", attributes.type,
               attributes.device, attributes.devicePointer == p, attributes.hostPointer == p);
    }
}

static void symbols() {
    int three = 3;
    size_t size = 0;
    void *address = nullptr;
    SHOW(cudaMemcpyToSymbol(factor, &three, 4));
    SHOW(cudaMemcpyToSymbol(factor, host, 8));
    SHOW(cudaMemcpyToSymbol(table, host, 4, 16));
    SHOW(cudaMemcpyToSymbol(table, host, 4, 0, out));
    SHOW(cudaMemcpyFromSymbol(host, table, 4, 0, in));
    SHOW(cudaMemcpyToSymbol("table", host, 4));
    SHOW(cudaMemcpyToSymbol(ordinary, host, 4));
    SHOW(cudaMemcpyToSymbol(tile, host, 4));
    SHOW(cudaMemcpy(tile, host, 4, in));
    SHOW(cudaMemcpy(table, host, 4, in));
    SHOW(cudaGetSymbolSize(&size, table));
    VALUE(size);
    SHOW(cudaGetSymbolAddress(&address, ordinary));
    SHOW(cudaGetSymbolAddress(&address, table));
    SHOW(cudaMemcpy(host, address, 16, out));
    VALUE(host[3]);
    SHOW(cudaFree(address));
    SHOW(cudaMemcpyFromSymbol(host, table, 4, 8));
    VALUE(host[0]);
    SHOW(cudaMemcpyFromSymbol(host, counter, 4));
    VALUE(host[0]);
    counter = 100;
    fill<<<1, 4>>>(device);
    SHOW(cudaMemcpy(host, device, 16, out));
    VALUE(host[3]);
}

static void launches() {
    idle<<<1, 1025>>>();
    SHOW(cudaDeviceSynchronize());
    idle<<<0, 1>>>();
    idle<<<1, 1>>>();
    VALUE(cudaPeekAtLastError());
    std::thread([] { VALUE(cudaPeekAtLastError()); }).join();
    VALUE(cudaGetLastError());
    VALUE(cudaGetLastError());
    bounded<<<1, 65>>>();
    VALUE(cudaGetLastError());
    SHOW(cudaLaunchKernel((void *)idle, 1, 1, nullptr, 1 << 20, 0));
    SHOW(cudaLaunchKernel((void *)on_host, 1, 1, nullptr, 0, 0));
    SHOW(cudaLaunchKernel((void *)nullptr, 1, 1, nullptr, 0, 0));

    cudaFuncAttributes attributes;
    int blocks = -1, threads = -1;
    SHOW(cudaFuncGetAttributes(&attributes, (void *)on_host));
    SHOW(cudaFuncGetAttributes(&attributes, bounded));
    VALUE(attributes.maxThreadsPerBlock);
    VALUE(attributes.maxDynamicSharedSizeBytes);
    VALUE(attributes.preferredShmemCarveout);
    VALUE(attributes.constSizeBytes);
    VALUE(attributes.binaryVersion);
    SHOW(cudaFuncSetAttribute(idle, cudaFuncAttributeMaxDynamicSharedMemorySize, -1));
    SHOW(cudaFuncSetAttribute(idle, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
    SHOW(cudaFuncSetAttribute(idle, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 16));
    SHOW(cudaFuncSetAttribute(idle, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
    SHOW(cudaLaunchKernel((void *)idle, 1, 1, nullptr, 1 << 16, 0));
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, idle, 256, 1 << 16));
    VALUE(blocks);
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, idle, 2048, 0));
    VALUE(blocks);
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, idle, 0, 0));
    SHOW(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, idle));
    VALUE(blocks);
    VALUE(threads);
    size_t available = 0;
    SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&available, idle, 8, 128));
    VALUE(available);
}

static void streams() {
    cudaEvent_t start, stop, untimed;
    cudaStream_t stream;
    float milliseconds;
    int low, high;
    SHOW(cudaStreamCreateWithFlags(&stream, 99));
    SHOW(cudaDeviceGetStreamPriorityRange(&low, &high));
    VALUE(high);
    SHOW(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -99));
    SHOW(cudaStreamGetPriority(stream, &high));
    VALUE(high);
    SHOW(cudaEventCreateWithFlags(&start, 99));
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
    SHOW(cudaEventQuery(start));
    SHOW(cudaEventElapsedTime(&milliseconds, start, stop));
    for (cudaEvent_t event : {start, stop, untimed}) cudaEventRecord(event, stream);
    SHOW(cudaStreamSynchronize(stream));
    SHOW(cudaEventElapsedTime(&milliseconds, start, stop));
    SHOW(cudaEventElapsedTime(&milliseconds, start, untimed));
    SHOW(cudaEventRecord(nullptr));
    SHOW(cudaEventDestroy(nullptr));
    SHOW(cudaStreamDestroy(nullptr));
    SHOW(cudaStreamQuery(cudaStreamPerThread));
    SHOW(cudaStreamDestroy(stream));
}

static void devices() {
    int value;
    size_t limit;
    cudaDeviceProp properties;
    SHOW(cudaSetDevice(1));
    SHOW(cudaSetDevice(-1));
    SHOW(cudaGetDeviceProperties(&properties, 1));
    SHOW(cudaGetDeviceCount(nullptr));
    SHOW(cudaDeviceGetAttribute(&value, (cudaDeviceAttr)9999, 0));
    SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 1));
    SHOW(cudaDeviceCanAccessPeer(&value, 0, 0));
    SHOW(cudaDeviceEnablePeerAccess(0, 0));
    for (cudaLimit name : {cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize}) {
        SHOW(cudaDeviceGetLimit(&limit, name));
        VALUE(limit);
    }
    SHOW(cudaDeviceReset());
    SHOW(cudaFree(other));
    SHOW(cudaMemcpyFromSymbol(&value, factor, 4));
    VALUE(value);
}

int main() {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    cudaMalloc(&device, 400);
    cudaMalloc(&other, 400);
    allocation();
    copies();
    symbols();
    launches();
    streams();
    devices();
}
