package io.shardwright.core.layout;

import io.shardwright.core.map.TokenRange;
import java.util.Locale;
import java.util.Optional;

/**
 * A standing order about where some of a group's rows lie. Ranges of one kind never overlap.
 *
 * @param key the key, tenant or range as a user writes it, which a hash no longer tells
 * @param place the zone of a pin, or the node that an isolated key has to itself
 */
public record Directive(Kind kind, String key, TokenRange tokens, Optional<String> place) {
    public static final int MOST_PER_GROUP = 10_000;

    /** What is ordered. */
    public enum Kind {
        /** The rows stay on the nodes of a zone. */
        PIN,
        /** The rows share no shard with others, and perhaps no node. */
        ISOLATE,
        /** The rows lie on several nodes. To spread one whole key is to salt it. */
        SPREAD;

        /** The name that is stored and shown. */
        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }

        public static Kind labelled(String label) {
            return valueOf(label.toUpperCase(Locale.ROOT));
        }
    }

    /** The node that these rows have to themselves. */
    public Optional<String> ownNode() {
        return kind == Kind.ISOLATE ? place : Optional.empty();
    }

    /** As in "42 is pinned to zone eu". */
    @Override
    public String toString() {
        return key
                + switch (kind) {
                    case PIN -> " is pinned to zone " + place.orElseThrow();
                    case ISOLATE ->
                        " is isolated" + place.map(node -> " on " + node).orElse(" in its own shard");
                    case SPREAD -> " is spread over several nodes";
                };
    }
}
