// Hides AVX-512 and VNNI from code in this thread that asks the CPU what it can do, since ONNX
// Runtime has no setting for that. It needs Linux, and `cpuid_fault` in /proc/cpuinfo.

#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { EXTENDED_FEATURES = 7, CPUID_INSTRUCTION_BYTES = 2 };

static int allow_cpuid(int is_allowed) {
    return syscall(SYS_arch_prctl, ARCH_SET_CPUID, is_allowed);
}

static void answer_cpuid(int signal, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], eax, ebx, ecx, edx;
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, eax, ebx, ecx, edx);
    allow_cpuid(0);
    if (leaf == EXTENDED_FEATURES && subleaf == 0) {
        ebx &= ~(bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL);
        ecx &= ~bit_AVX512VNNI;
    }
    if (leaf == EXTENDED_FEATURES && subleaf == 1) {
        eax &= ~(bit_AVXVNNI | bit_AVX512BF16);
    }
    registers[REG_RAX] = eax;
    registers[REG_RBX] = ebx;
    registers[REG_RCX] = ecx;
    registers[REG_RDX] = edx;
    registers[REG_RIP] += CPUID_INSTRUCTION_BYTES;
}

// Returns 0 on success.
int hide_avx512(void) {
    struct sigaction action = {.sa_sigaction = answer_cpuid, .sa_flags = SA_SIGINFO};
    return sigaction(SIGSEGV, &action, NULL) || allow_cpuid(0);
}
