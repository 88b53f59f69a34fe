package io.shardwright.sql.syntax;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** An item of FROM or USING. Its span includes its alias. */
public sealed interface FromItem extends Node {
    @Nullable
    Alias alias();

    /**
     * A table, view or common table expression, or the target of a write.
     *
     * @param relation the name with its ONLY, parentheses or {@code *}
     * @param sample TABLESAMPLE, with its arguments and seed
     */
    record TableRef(
            Span span,
            Span relation,
            Name name,
            boolean only,
            @Nullable Alias alias,
            Clause<Expression> sample) implements FromItem {

        @Override
        public List<Node> children() {
            return Children.of(sample);
        }
    }

    /** {@code [LATERAL] (query)}. */
    record DerivedTable(
            Span span,
            boolean lateral,
            Query query,
            @Nullable Alias alias) implements FromItem {
        @Override
        public List<Node> children() {
            return List.of(query);
        }
    }

    /**
     * A function, ROWS FROM, XMLTABLE or JSON_TABLE. It may refer to earlier items, with or without LATERAL.
     *
     * @param functions more than one only for ROWS FROM
     * @param definedColumns the names in column definition lists and COLUMNS clauses
     * @param definedTypes the types in column definition lists
     */
    record FunctionTable(
            Span span,
            List<Expression> functions,
            boolean withOrdinality,
            List<String> definedColumns,
            List<TypeName> definedTypes,
            @Nullable Alias alias)
            implements FromItem {
        @Override
        public List<Node> children() {
            return Children.of(functions);
        }
    }

    /**
     * Two items joined. Only a join in parentheses can have an alias.
     *
     * @param using spans {@code USING (columns) [AS usingAlias]}
     */
    record Join(
            Span span,
            JoinType type,
            boolean natural,
            FromItem left,
            FromItem right,
            Clause<Expression> on,
            Clause<Name> using,
            @Nullable String usingAlias,
            @Nullable Alias alias)
            implements FromItem {
        @Override
        public List<Node> children() {
            return Children.of(left, right, on);
        }
    }

    /** Which sides of a {@link Join} are preserved. */
    enum JoinType {
        CROSS,
        INNER,
        LEFT,
        RIGHT,
        FULL
    }
}
