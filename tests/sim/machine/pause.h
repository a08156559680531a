/* Included before each of the library's sources, so that the machine sees a spin's pause. */
#pragma once

void sim_pause(void);

#define __builtin_ia32_pause sim_pause
