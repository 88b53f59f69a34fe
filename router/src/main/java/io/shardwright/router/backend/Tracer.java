package io.shardwright.router.backend;

import io.shardwright.sql.plan.SqlText;
import org.jspecify.annotations.Nullable;

/** Is told where a router sends its clients' statements. It is called on the clients' threads. */
public interface Tracer {
    Tracer NONE = (node, fragment) -> {};

    /** @param fragment null for a whole statement, a lookup in a global index, or a copy of a change */
    void sent(String node, @Nullable SqlText fragment);
}
