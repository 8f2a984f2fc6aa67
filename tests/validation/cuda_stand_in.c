// Stands in for NVIDIA's driver and runtime, as far as TVM uses them. Load it with LD_PRELOAD.
//
// It keeps the rules that a caller can break: a forked child cannot use CUDA that its parent
// initialised, the host cannot read device memory, modules must be binaries, and launches have
// limits. Kernels do nothing, so it shows nothing about numbers.
//
// Each event is a line in the file that CUDA_STAND_IN_LOG names.

#define _GNU_SOURCE
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum Status {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  INITIALIZATION_ERROR = 3,
  NO_DEVICE = 100,
  INVALID_IMAGE = 200,
  ILLEGAL_ADDRESS = 700,
};

static void record(const char *event) {
  const char *path = getenv("CUDA_STAND_IN_LOG");
  FILE *log = path ? fopen(path, "a") : NULL;
  if (log) {
    fprintf(log, "%s\n", event);
    fclose(log);
  }
}

// The device

enum { COMPUTE_CAPABILITY_MAJOR = 75, COMPUTE_CAPABILITY_MINOR = 76 };

static pid_t initialised_by;
static bool has_faulted;

static void record_fork(void) { record("forked after initialising"); }

static enum Status initialise(void) {
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  if (visible && !*visible) return NO_DEVICE;
  if (has_faulted) return ILLEGAL_ADDRESS;
  if (!initialised_by) {
    initialised_by = getpid();
    pthread_atfork(record_fork, NULL, NULL);
    record("initialised");
  }
  return initialised_by == getpid() ? SUCCESS : INITIALIZATION_ERROR;
}

int cudaGetDeviceCount(int *count) {
  *count = initialise() == SUCCESS;
  return initialise();
}

int cudaGetDevice(int *device) {
  *device = 0;
  return initialise();
}

int cudaSetDevice(int device) { return initialise(); }

// It is an sm_90 by default. The other attributes that TVM asks for are limits on threads.
int cudaDeviceGetAttribute(int *value, int attribute, int device) {
  const char *named = getenv("CUDA_STAND_IN_CAPABILITY");
  int capability = named ? atoi(named) : 90;
  *value = 1024;
  if (attribute == COMPUTE_CAPABILITY_MAJOR) *value = capability / 10;
  if (attribute == COMPUTE_CAPABILITY_MINOR) *value = capability % 10;
  return initialise();
}

int cuDeviceGetName(char *name, int size, int device) {
  snprintf(name, size, "Stand-in GPU");
  return initialise();
}

// Memory

static struct Block {
  char *start;
  size_t size;
  struct Block *next;
} *blocks;

// Set CUDA_STAND_IN_IS_FULL to play a GPU whose memory another job has taken.
int cudaMalloc(void **address, size_t size) {
  if (getenv("CUDA_STAND_IN_IS_FULL")) return OUT_OF_MEMORY;
  *address = size ? mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : NULL;
  if (*address == MAP_FAILED) return OUT_OF_MEMORY;
  struct Block *block = malloc(sizeof *block);
  *block = (struct Block){*address, size, blocks};
  blocks = block;
  return initialise();
}

int cudaFree(void *address) { return SUCCESS; }

int cudaMemGetInfo(size_t *available, size_t *total) {
  *available = *total = (size_t)80 << 30;
  return initialise();
}

static void set_access(const char *address, int access) {
  for (struct Block *block = blocks; block; block = block->next) {
    if (block->start <= address && address < block->start + block->size) {
      mprotect(block->start, block->size, access);
    }
  }
}

int cudaMemcpyAsync(void *to, const void *from, size_t size, int direction, void *stream) {
  set_access(to, PROT_READ | PROT_WRITE);
  set_access(from, PROT_READ | PROT_WRITE);
  memmove(to, from, size);
  set_access(to, PROT_NONE);
  set_access(from, PROT_NONE);
  return initialise();
}

// Kernels

int cuModuleLoadData(const void **module, const void *image) {
  bool is_fat_binary = !memcmp(image, "\x50\xed\x55\xba", 4);
  bool is_elf = !memcmp(image, "\177ELF", 4);
  *module = image;
  return is_fat_binary || is_elf ? initialise() : INVALID_IMAGE;
}

int cuModuleGetFunction(void **kernel, void *module, const char *name) {
  *kernel = strdup(name);
  return initialise();
}

// The first fields of CUlaunchConfig.
struct Launch {
  unsigned grid[3], block[3], shared_bytes;
};

static bool is_within_limits(const struct Launch *launch) {
  static const struct Launch most = {{INT32_MAX, 65535, 65535}, {1024, 1024, 64}, 227 << 10};
  uint64_t threads = 1;
  for (int axis = 0; axis < 3; axis++) {
    if (!launch->grid[axis] || launch->grid[axis] > most.grid[axis]) return false;
    if (!launch->block[axis] || launch->block[axis] > most.block[axis]) return false;
    threads *= launch->block[axis];
  }
  return threads <= 1024 && launch->shared_bytes <= most.shared_bytes;
}

// A kernel with CUDA_STAND_IN_FAULTS_IN in its name makes a bad access, which spoils the process.
int cuLaunchKernelEx(const struct Launch *launch, void *kernel, void **arguments, void **extra) {
  const char *faulty = getenv("CUDA_STAND_IN_FAULTS_IN");
  if (faulty && strstr(kernel, faulty)) {
    has_faulted = true;
    record("faulted");
    return ILLEGAL_ADDRESS;
  }
  enum Status status = is_within_limits(launch) ? initialise() : INVALID_VALUE;
  record(status == SUCCESS ? "launched" : "refused a launch");
  return status;
}

// What TVM links to, and has no rule to keep

int cuGetErrorName(int status, const char **name) {
  *name = "an error of the stand-in";
  return SUCCESS;
}

int cuGetErrorString(int status, const char **text) { return cuGetErrorName(status, text); }
int cuFuncSetAttribute(void *kernel, int attribute, int value) { return SUCCESS; }
int cuModuleUnload(void *module) { return SUCCESS; }
int cuTensorMapEncodeTiled(void) { return INVALID_VALUE; }
int cudaGetLastError(void) { return SUCCESS; }
int cudaPeekAtLastError(void) { return SUCCESS; }
int cudaStreamSynchronize(void *stream) { return SUCCESS; }
