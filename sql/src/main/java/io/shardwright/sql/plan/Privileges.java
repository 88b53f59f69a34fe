package io.shardwright.sql.plan;

import java.util.function.Predicate;

/**
 * What the client may do. A plan that takes a view or function apart no longer names it, so PostgreSQL is asked first.
 *
 * @param role equal for two clients only if they have the same privileges
 * @param holds evaluates a condition in SQL as the client
 */
public record Privileges(String role, Predicate<String> holds) {
    /** For plans that are not run. */
    static final Privileges ALL = new Privileges("", condition -> true);
}
