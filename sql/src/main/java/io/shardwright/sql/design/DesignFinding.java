package io.shardwright.sql.design;

import io.shardwright.core.schema.TableName;
import java.util.Optional;

/**
 * Something that a design and a schema say together.
 *
 * @param table the table at fault, by its root if it is a partition; for a foreign key, the one that holds it
 * @param remedy for a note, what the user should know or do
 */
public record DesignFinding(Kind kind, Optional<TableName> table, String cause, String remedy) {
    /** What was found. */
    public enum Kind {
        MISSING_TABLE,
        MISSING_COLUMN,
        MISSING_FUNCTION,
        TABLE_KIND,
        KEY_TYPE,
        /** A child table cannot be placed with the parent that it names. */
        PARENT,
        SPLIT_POINT,
        /** A unique key lacks the shard key. It is no obstacle to {@code apply} if it can have a global index. */
        UNIQUE_KEY,
        EXCLUSION,
        CODE,

        /** A note: a unique key lacks the shard key, and needs no global index because it has a generated id. */
        GENERATED_ID,
        /** A note: a foreign key is enforced across nodes. */
        FOREIGN_KEY,
        /** A note: a foreign key within a group lacks the shard key, and is a link unless the rows say otherwise. */
        FOREIGN_KEY_BY_ID,
        /** A note: the design has a part that has no effect. */
        IGNORED
    }

    static DesignFinding of(Kind kind, TableName table, String cause, String remedy) {
        return new DesignFinding(kind, Optional.of(table), cause, remedy);
    }

    static DesignFinding of(Kind kind, String cause, String remedy) {
        return new DesignFinding(kind, Optional.empty(), cause, remedy);
    }

    public boolean isObstacle() {
        return kind != Kind.GENERATED_ID
                && kind != Kind.FOREIGN_KEY
                && kind != Kind.FOREIGN_KEY_BY_ID
                && kind != Kind.IGNORED;
    }
}
