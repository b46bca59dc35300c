// SPDX-License-Identifier: MIT
// libquantum simulates Shor's algorithm, with its heap in a pool. A step is one multiplication.
#include <quantum.h>

#include "workload.h"

#define MODULUS 15
// Of the exponent, and of a number below the modulus.
#define EXPONENT_BITS 7
#define BITS 4

// The library exports this, but its header lacks it.
void mul_mod_n(int modulus, int factor, int control, int bits, quantum_reg *qubits);
void omp_set_num_threads(int threads);

static void prepare(void *qubits, uint32_t *random) {
  // Another thread would not be in the shred.
  omp_set_num_threads(1);
  *(quantum_reg *)qubits = quantum_new_qureg(0, EXPONENT_BITS);
  for (int bit = 0; bit < EXPONENT_BITS; bit++) quantum_hadamard(bit, qubits);
  quantum_addscratch(3 * BITS + 2, qubits);
  quantum_exp_mod_n(MODULUS, 7, 1, BITS, qubits);
}

static uint32_t step(void *memory, uint32_t *random) {
  static const int coprimes[] = {2, 4, 7, 8, 11, 13, 14};
  const int factor = coprimes[random_below(random, sizeof coprimes / sizeof *coprimes)];
  quantum_reg *qubits = memory;
  uint32_t sum = 0;

  mul_mod_n(MODULUS, factor, 3 * BITS + 2 + random_below(random, EXPONENT_BITS), BITS, qubits);
  for (int i = 0; i < qubits->size; i++) {
    // The adder's scratch bits are clear again.
    REQUIRE(qubits->state[i] % (1 << (2 * BITS + 2)) == 0);
    sum = sum * 31 + qubits->state[i];
  }
  return sum;
}

int main(int argc, char **argv) {
  return run_kernel(argv, &(struct kernel){sizeof(quantum_reg), 50, prepare, step});
}
