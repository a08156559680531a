/* USDT probes of the provider "quay". Each is one no-op instruction until a tracer attaches. */
#pragma once

#ifdef QUAY_PROBES
#define SDT_USE_VARIADIC
#include <sys/sdt.h>
#define PROBE(...) STAP_PROBEV(quay, __VA_ARGS__)
#else
#define PROBE(...) ((void)0)
#endif
