/* asn1c's decode alone: `peer FILE FROM TO` decodes and frees each record in that range of bytes,
 * and prints the seconds that took and the count. The file is read before the clock starts. */

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "asn_application.h"

extern asn_TYPE_descriptor_t RECORD;

int main(int count, char **arguments) {
    if (count != 4) return 2;
    size_t at = strtoull(arguments[2], NULL, 10), end = strtoull(arguments[3], NULL, 10), records = 0;
    FILE *file = fopen(arguments[1], "rb");
    char *bytes = malloc(end);
    if (!file || !bytes || fread(bytes, 1, end, file) != end) return 2;

    struct timespec started, ended;
    clock_gettime(CLOCK_MONOTONIC, &started);
    for (; at < end; records++) {
        void *record = NULL;
        asn_dec_rval_t result = ber_decode(NULL, &RECORD, &record, bytes + at, end - at);
        if (result.code != RC_OK) {
            fprintf(stderr, "asn1c cannot decode the record at byte %zu\n", at);
            return 1;
        }
        ASN_STRUCT_FREE(RECORD, record);
        at += result.consumed;
    }
    clock_gettime(CLOCK_MONOTONIC, &ended);
    printf("%f %zu\n", ended.tv_sec - started.tv_sec + (ended.tv_nsec - started.tv_nsec) / 1e9, records);
    return 0;
}
