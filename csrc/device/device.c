#include "device/device.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/bits.h"

#define K(count) ((count) << 10)
#define M(count) ((count) << 20)
#define WIDE INT32_MAX

/* clang-format off */
static const Architecture architectures[] = {
/*                       shared memory                     L1      an SM holds  registers                            barriers
 *   cc    generation    an SM   opt-in  reserved  unit            threads      an SM   block  thread unit  parts        grid.x */
    { 2, 0, "Fermi",     K(48),  K(48),  0,        128,    K(64),  1536,  8,    K(32),  K(32), 63,    64,   2,       0,  65535},
    { 2, 1, "Fermi",     K(48),  K(48),  0,        128,    K(64),  1536,  8,    K(32),  K(32), 63,    64,   2,       0,  65535},
    { 3, 0, "Kepler",    K(48),  K(48),  0,        256,    K(64),  2048, 16,    K(64),  K(64), 63,    256,  4,       0,  WIDE},
    { 3, 2, "Kepler",    K(48),  K(48),  0,        256,    K(64),  2048, 16,    K(64),  K(32), 255,   256,  4,       0,  WIDE},
    { 3, 5, "Kepler",    K(48),  K(48),  0,        256,    K(64),  2048, 16,    K(64),  K(64), 255,   256,  4,       0,  WIDE},
    { 3, 7, "Kepler",    K(112), K(48),  0,        256,    K(128), 2048, 16,    K(128), K(64), 255,   256,  4,       0,  WIDE},
    { 5, 0, "Maxwell",   K(64),  K(48),  0,        256,    K(24),  2048, 32,    K(64),  K(64), 255,   256,  4,       0,  WIDE},
    { 5, 2, "Maxwell",   K(96),  K(48),  0,        256,    K(24),  2048, 32,    K(64),  K(64), 255,   256,  4,       0,  WIDE},
    { 5, 3, "Maxwell",   K(64),  K(48),  0,        256,    K(24),  2048, 32,    K(64),  K(32), 255,   256,  4,       0,  WIDE},
    { 6, 0, "Pascal",    K(64),  K(48),  0,        256,    K(24),  2048, 32,    K(64),  K(64), 255,   256,  2,       0,  WIDE},
    { 6, 1, "Pascal",    K(96),  K(48),  0,        256,    K(48),  2048, 32,    K(64),  K(64), 255,   256,  4,       0,  WIDE},
    { 6, 2, "Pascal",    K(64),  K(48),  0,        256,    K(24),  2048, 32,    K(64),  K(32), 255,   256,  4,       0,  WIDE},
    { 7, 0, "Volta",     K(96),  K(96),  0,        256,    K(128), 2048, 32,    K(64),  K(64), 255,   256,  4,       0,  WIDE},
    { 7, 2, "Volta",     K(96),  K(96),  0,        256,    K(128), 2048, 32,    K(64),  K(64), 255,   256,  4,       0,  WIDE},
    { 7, 5, "Turing",    K(64),  K(64),  0,        256,    K(96),  1024, 16,    K(64),  K(64), 255,   256,  4,       0,  WIDE},
    { 8, 0, "Ampere",    K(164), K(163), K(1),     128,    K(192), 2048, 32,    K(64),  K(64), 255,   256,  4,       0,  WIDE},
    { 8, 6, "Ampere",    K(100), K(99),  K(1),     128,    K(128), 1536, 16,    K(64),  K(64), 255,   256,  4,       0,  WIDE},
    { 8, 7, "Ampere",    K(164), K(163), K(1),     128,    K(192), 1536, 16,    K(64),  K(64), 255,   256,  4,       0,  WIDE},
    { 8, 8, "Ampere",    K(100), K(99),  K(1),     128,    0,      1536, 16,    K(64),  K(64), 255,   256,  4,       0,  WIDE},
    { 8, 9, "Ada",       K(100), K(99),  K(1),     128,    K(128), 1536, 24,    K(64),  K(64), 255,   256,  4,       0,  WIDE},
    { 9, 0, "Hopper",    K(228), K(227), K(1),     128,    K(256), 2048, 32,    K(64),  K(64), 255,   256,  4,       64, WIDE},
    {10, 0, "Blackwell", K(228), K(227), K(1),     128,    K(256), 2048, 32,    K(64),  K(64), 255,   256,  4,       64, WIDE},
    {10, 1, "Blackwell", K(228), K(227), K(1),     128,    0,      1536, 24,    K(64),  K(64), 255,   256,  4,       24, WIDE},
    {10, 3, "Blackwell", K(228), K(227), K(1),     128,    K(256), 2048, 32,    K(64),  K(64), 255,   256,  4,       64, WIDE},
    {11, 0, "Blackwell", K(228), K(227), K(1),     128,    0,      1536, 24,    K(64),  K(64), 255,   256,  4,       24, WIDE},
    {12, 0, "Blackwell", K(100), K(99),  K(1),     128,    K(128), 1536, 24,    K(64),  K(64), 255,   256,  4,       24, WIDE},
    {12, 1, "Blackwell", K(100), K(99),  K(1),     128,    K(128), 1536, 24,    K(64),  K(64), 255,   256,  4,       24, WIDE},
};

static const Card cards[] = {
/*   name         title                         cc   SMs  L2       GiB  kHz      memory: kHz, bits */
    {"gt630m",    "GeForce GT 630M",            21,  2,   K(128),  1,   1600000, 900000,   128},
    {"gtx680",    "GeForce GTX 680",            30,  8,   K(512),  2,   1058000, 3004000,  256},
    {"k80",       "Tesla K80",                  37,  13,  K(1536), 12,  824000,  2505000,  384},
    {"gtx980",    "GeForce GTX 980",            52,  16,  M(2),    4,   1216000, 3505000,  256},
    {"p100",      "Tesla P100",                 60,  56,  M(4),    16,  1329000, 715000,   4096},
    {"gtx1060",   "GeForce GTX 1060",           61,  10,  K(1536), 6,   1709000, 4004000,  192},
    {"gtx1080",   "GeForce GTX 1080",           61,  20,  M(2),    8,   1734000, 5005000,  256},
    {"gtx1080ti", "GeForce GTX 1080 Ti",        61,  28,  K(2816), 11,  1582000, 5505000,  352},
    {"v100",      "Tesla V100",                 70,  80,  M(6),    16,  1530000, 877000,   4096},
    {"t4",        "Tesla T4",                   75,  40,  M(4),    16,  1590000, 5001000,  256},
    {"rtx2080ti", "GeForce RTX 2080 Ti",        75,  68,  K(5632), 11,  1545000, 7000000,  352},
    {"a100",      "NVIDIA A100",                80,  108, M(40),   40,  1410000, 1215000,  5120},
    {"a10",       "NVIDIA A10",                 86,  72,  M(6),    24,  1695000, 6251000,  384},
    {"rtx3060",   "NVIDIA GeForce RTX 3060",    86,  28,  0,       12,  1777000, 7501000,  192},
    {"rtx3070",   "NVIDIA GeForce RTX 3070",    86,  46,  M(4),    8,   1725000, 7001000,  256},
    {"rtx3080",   "NVIDIA GeForce RTX 3080",    86,  68,  M(5),    10,  1710000, 9501000,  320},
    {"rtx3090",   "NVIDIA GeForce RTX 3090",    86,  82,  M(6),    24,  1695000, 9751000,  384},
    {"l4",        "NVIDIA L4",                  89,  58,  M(48),   24,  2040000, 6251000,  192},
    {"l40s",      "NVIDIA L40S",                89,  142, M(96),   48,  2520000, 9001000,  384},
    {"rtx4060",   "NVIDIA GeForce RTX 4060",    89,  24,  M(24),   8,   2460000, 8501000,  128},
    {"rtx4070",   "NVIDIA GeForce RTX 4070",    89,  46,  M(36),   12,  2475000, 10501000, 192},
    {"rtx4080",   "NVIDIA GeForce RTX 4080",    89,  76,  M(64),   16,  2505000, 11201000, 256},
    {"rtx4090",   "NVIDIA GeForce RTX 4090",    89,  128, M(72),   24,  2520000, 10501000, 384},
    {"h100",      "NVIDIA H100",                90,  132, M(50),   80,  1980000, 2619000,  5120},
    {"h200",      "NVIDIA H200",                90,  132, 0,       141, 1980000, 3201000,  6016},
    {"b200",      "NVIDIA B200",                100, 148, M(126),  180, 1965000, 3996000,  7680},
    {"rtx5060",   "NVIDIA GeForce RTX 5060",    120, 30,  0,       8,   2497000, 14001000, 128},
    {"rtx5070",   "NVIDIA GeForce RTX 5070",    120, 48,  M(48),   12,  2512000, 14001000, 192},
    {"rtx5080",   "NVIDIA GeForce RTX 5080",    120, 84,  M(64),   16,  2617000, 15001000, 256},
    {"rtx5090",   "NVIDIA GeForce RTX 5090",    120, 170, M(96),   32,  2407000, 14001000, 512},
};
/* clang-format on */

static uint32_t capability_of(const Architecture *architecture) {
    return architecture->major * 10 + architecture->minor;
}

bool device_at(size_t index, Device *device) {
    *device = (Device){0};
    if (index < COUNT_OF(cards)) {
        device->card = &cards[index];
        device->architecture = architectures;
        while (capability_of(device->architecture) != device->card->capability)
            device->architecture++;
        snprintf(device->name, sizeof device->name, "%s", device->card->name);
        return true;
    }
    index -= COUNT_OF(cards);
    if (index >= COUNT_OF(architectures)) return false;
    device->architecture = &architectures[index];
    snprintf(device->name, sizeof device->name, "sm_%u", capability_of(device->architecture));
    return true;
}

/* Letter case, spaces, hyphens and underscores do not count. */
static bool spelled_alike(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, " -_");
        b += strspn(b, " -_");
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b)) return false;
        if (!*a) return true;
    }
}

static bool is_called(const Device *device, const char *name) {
    if (spelled_alike(name, device->name)) return true;
    if (device->card) return spelled_alike(name, device->card->title);
    char dotted[24];
    snprintf(dotted, sizeof dotted, "%u.%u", device->architecture->major,
             device->architecture->minor);
    return strcmp(name, dotted) == 0;
}

bool device_find(const char *name, Device *device) {
    for (size_t index = 0; device_at(index, device); index++)
        if (is_called(device, name)) return true;
    return false;
}

const Card *device_nearest_card(const Device *device) {
    if (device->card) return device->card;
    int wanted = (int)capability_of(device->architecture);
    const Card *nearest = cards;
    for (const Card *card = cards; card < cards + COUNT_OF(cards); card++)
        if (abs((int)card->capability - wanted) < abs((int)nearest->capability - wanted))
            nearest = card;
    return nearest;
}
