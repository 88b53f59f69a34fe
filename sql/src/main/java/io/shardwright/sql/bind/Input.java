package io.shardwright.sql.bind;

import io.shardwright.sql.syntax.Span;
import java.util.List;

/** An item of FROM with its names resolved. */
public sealed interface Input permits Source, Joined {
    Span span();

    /** Its leaves, from left to right. */
    List<Source> sources();

    /** How many outer joins of its block may replace its rows by NULLs. */
    int nullDepth();
}
