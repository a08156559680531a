/* USDT probes of the provider "quay". Each is one no-op instruction until a tracer attaches. */
#pragma once

#ifdef QUAY_PROBES
/* Its macros lean on an extension that -Wpedantic reports. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wgnu-zero-variadic-macro-arguments"
#endif
#define SDT_USE_VARIADIC
#include <sys/sdt.h>
#define PROBE(...) STAP_PROBEV(quay, __VA_ARGS__)
#else
#define PROBE(...) ((void)0)
#endif
