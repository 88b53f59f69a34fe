package io.shardwright.core.layout;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.map.TokenRange;
import io.shardwright.core.text.Quoting;
import java.time.ZoneOffset;
import java.util.List;

/** One value of a group's first key field, and so the rows with that value in all of the group's tables. */
public record Tenant(Group group, KeyValue value) {
    /** Reads the value itself, never its hash. A time with no offset is in UTC. */
    public static Tenant parse(Group group, String text) {
        KeyType type = typeIn(group);
        return new Tenant(
                group,
                type.parse(text, ZoneOffset.UTC)
                        .orElseThrow(() -> ShardwrightException.badInput(
                                "\"%s\" is no tenant of group %s, whose key starts with a value of type %s."
                                        .formatted(text, group.name(), type.catalogName()),
                                "Write it as \"shardwright tenant list\" prints it.")));
    }

    /** The type that holds every tenant of a group. */
    public static KeyType typeIn(Group group) {
        return group.fields().get(0).type().widest();
    }

    /** The one spelling of the value that is stored and shown. {@link #parse} reads it. */
    public String text() {
        return typeIn(group).format(value);
    }

    /** The tokens of its rows. Under a hashed field, another tenant with the same hash has the same range. */
    public TokenRange range() {
        return TokenRange.startingWith(group.token(List.of(value)));
    }

    /** SQL that is true for its rows alone, in a table whose key starts with the named column. */
    public String predicate(String column) {
        return Quoting.identifier(column) + " OPERATOR(pg_catalog.=) "
                + typeIn(group).literal(value);
    }

    @Override
    public String toString() {
        return "tenant " + text() + " of group " + group.name();
    }
}
