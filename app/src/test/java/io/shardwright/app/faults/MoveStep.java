package io.shardwright.app.faults;

import com.google.common.collect.ImmutableList;
import java.util.List;

/** The points at which a {@link MoveTrap} holds the process that moves a slice. Each is just before a request. */
enum MoveStep {
    LOCKING("shardwright.shard_lock("),
    COPYING_OUT("COPY (DELETE"),
    COPYING_IN("FROM STDIN"),
    DECIDING("shardwright.decide("),
    PREPARING("PREPARE TRANSACTION"),
    /** The target has prepared. */
    COMMITTING("shardwright.decide(", "COMMIT"),
    /** The source has committed. */
    FINISHING("COMMIT PREPARED");

    private final ImmutableList<String> texts;

    MoveStep(String... texts) {
        this.texts = ImmutableList.copyOf(texts);
    }

    /** What one connection sends, in separate requests, up to this step. */
    List<String> texts() {
        return texts;
    }
}
