package io.shardwright.router.interleavings;

import org.junit.jupiter.api.Test;

/** It takes the same system properties as {@link GeneratedInterleavingsTest}. */
class GeneratedInterleavingsSuite {
    @Test
    void aThousandKeepEveryInvariant() throws Exception {
        GeneratedInterleavingsTest.check(0, 1_000);
    }
}
