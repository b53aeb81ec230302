// Found before Thrust's header of this name, which all of Thrust and CUB's device algorithms
// include. From Hopper on they use bulk copies, which the emulator lacks. This ends the compilation
// at once, and compiler/driver.py starts again for Ampere.
#include <smemlab_needs_ampere>
