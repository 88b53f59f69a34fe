package io.shardwright.sql.syntax;

import java.util.List;
import java.util.Optional;

/** A name, perhaps qualified. Its parts are as the catalog holds them: unquoted, folded and cut to 63 bytes. */
public record Name(Span span, List<String> parts) implements Node.Leaf {
    public Name {
        parts = List.copyOf(parts);
    }

    /** The last part. */
    public String simple() {
        return parts.get(parts.size() - 1);
    }

    /** The part before the last. */
    public Optional<String> schema() {
        return parts.size() < 2 ? Optional.empty() : Optional.of(parts.get(parts.size() - 2));
    }

    /** Whether this is the given name, bare or in pg_catalog. */
    public boolean isBuiltIn(String name) {
        return simple().equals(name) && schema().orElse("pg_catalog").equals("pg_catalog");
    }

    @Override
    public String toString() {
        return String.join(".", parts);
    }
}
