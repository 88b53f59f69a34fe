package io.shardwright.sql.bind;

import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Node;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One use of a source's columns.
 *
 * @param sources exactly one unless the kind is {@code UNCERTAIN}
 * @param field present for {@code COLUMN}, {@code STAR} and {@code USING}
 */
public record Reference(
        Kind kind,
        Node node,
        List<Source> sources,
        @Nullable Field field) {
    /** How the columns are used. */
    public enum Kind {
        COLUMN,
        /** One of the columns of a star in a select list. */
        STAR,
        /** A column that USING or NATURAL compares. The node is the join. */
        USING,
        /** The whole row as one value. */
        ROW,
        /** The whole row as its columns, as in {@code ROW(t.*)}. */
        EXPANDED_ROW,
        /** Any column of any of the sources, since the names of some are not known. */
        UNCERTAIN
    }

    /** The field of a source that it means or, if it is uncertain, may mean. */
    public Optional<Field> fieldOf(Source source) {
        if (field != null) {
            return Optional.of(field).filter(known -> known.source() == source);
        }
        return kind == Kind.UNCERTAIN && sources.contains(source) && node instanceof Expression.ColumnRef column
                ? source.fields().stream()
                        .filter(each -> each.name().equals(column.name().simple()))
                        .findFirst()
                : Optional.empty();
    }

    static Reference to(Kind kind, Node node, Field field) {
        return new Reference(kind, node, List.of(field.source()), field);
    }
}
