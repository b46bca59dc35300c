// SPDX-License-Identifier: MIT
// Does nothing: the fixed cost of a run.
int main(void) { return 0; }
