NVCC = nvcc
NVCCFLAGS = -O2 -std=c++11 -arch=sm_52 -gencode arch=compute_60,code=sm_60 -rdc=true -Iinclude \
	-DGREETING='"it works"' -Xcompiler -Wall

lab: main.o scale.o report.o
	$(NVCC) $(NVCCFLAGS) $^ -o $@ -L/usr/local/cuda/lib64 -lcudart -lcublas -lm

%.o: %.cu
	$(NVCC) $(NVCCFLAGS) -c $< -o $@

%.o: %.c
	$(NVCC) -Iinclude -c $<
