package io.shardwright.sql.ddl;

import io.shardwright.sql.effects.Effects;
import java.util.List;
import java.util.Optional;

/**
 * How to run a DDL or utility statement. Each node that takes part runs {@code before}, its statement and {@code
 * after}, the home node first, and unless {@code outsideTransaction} all in one transaction. The texts may hold a
 * password's verifier, so they stay out of logs.
 *
 * @param before checks that raise 0A000 themselves, for what only a node's rows can tell
 * @param home what the home node runs; its command tag and notices are the client's
 * @param others what each other node runs; empty if only the home node takes part
 * @param fill an INSERT that is then routed like a client's; the client's tag is SELECT with its count
 * @param changesSchema whether routers must reload the schema, and nodes renew their triggers and sequence fences
 * @param effects what else it may do to the session, such as {@link Trait#TEMPORARY_OBJECTS}
 */
public record DdlPlan(
        List<String> before,
        String home,
        Optional<String> others,
        List<String> after,
        Optional<String> fill,
        boolean outsideTransaction,
        boolean changesSchema,
        Effects effects) {
    public DdlPlan {
        before = List.copyOf(before);
        after = List.copyOf(after);
    }

    @Override
    public String toString() {
        return others.isPresent() ? "DDL on every node" : "DDL on the home node";
    }
}
