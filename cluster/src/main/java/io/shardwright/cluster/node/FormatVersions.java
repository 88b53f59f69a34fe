package io.shardwright.cluster.node;

import io.shardwright.core.error.ShardwrightException;

/** The check of a format version, the same for everything that a cluster stores. */
public final class FormatVersions {
    private FormatVersions() {}

    public static void require(String subject, long found, int newestKnown) {
        if (found < 1 || found > newestKnown) {
            throw ShardwrightException.notReady(
                    "%s has format version %d; this release reads versions up to %d."
                            .formatted(subject, found, newestKnown),
                    "Use the release of Shardwright that wrote it, or a later one.");
        }
    }
}
