package io.shardwright.cluster.metadata;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.key.Tokenizer;
import io.shardwright.core.layout.Ancestry;
import io.shardwright.core.map.TokenRange;
import io.shardwright.core.map.TokenSql;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/**
 * A table of a group, with the SQL for its rows' tokens.
 *
 * @param tokens in terms of the {@code tokenColumns}
 * @param tokenColumns of the ancestry's root, so a child table has them only in {@link #keys}
 */
public record KeyedTable(Table table, TokenSql tokens, List<String> tokenColumns, Ancestry ancestry) {
    public static KeyedTable of(Table table, List<KeyField> fields, List<String> keyColumns) {
        return new KeyedTable(
                table, TokenSql.ofColumns(fields, keyColumns), keyColumns, new Ancestry(table.name(), List.of()));
    }

    /** A table whose rows have the tokens of their ancestors in this one. */
    public KeyedTable descendant(Table child, Ancestry itsAncestry) {
        return new KeyedTable(child, tokens, tokenColumns, itsAncestry);
    }

    public TableName name() {
        return table.name();
    }

    public String sql() {
        return table.name().sql();
    }

    /** The tables that tell its rows' tokens, as SQL: itself first. */
    public List<String> tablesRead() {
        return ancestry.tablesSql();
    }

    /** A condition for the rows in some ascending, disjoint ranges. */
    public String withinAny(List<TokenRange> ranges) {
        return within(ranges, tokens.withinAny(ranges));
    }

    /** The same, given that condition for the root. */
    public String within(List<TokenRange> ranges, String rootCondition) {
        return hasParentlessIn(ranges)
                ? ancestry.descendsFromOrParentless(rootCondition)
                : ancestry.descendsFrom(rootCondition);
    }

    /** Whether it is a child table, and the NULL key lies in one of some ranges. */
    public boolean hasParentlessIn(List<TokenRange> ranges) {
        Token token = Tokenizer.postgres(
                        tokens.fields().stream().map(KeyField::hashed).toList())
                .token(Collections.nCopies(tokens.fields().size(), KeyValue.NULL));
        return ancestry.isChild() && ranges.stream().anyMatch(range -> range.contains(token));
    }

    /**
     * An item of a FROM clause that has a row for each of the table's, with the token's columns.
     *
     * @param sampling a TABLESAMPLE clause, or nothing
     * @param others further items of the select list, in which the table is {@code Ancestry.alias(0)}
     */
    public String keys(String sampling, String... others) {
        return keys(sampling, true, others);
    }

    /** The same without the parentless rows, so that it can be read in the order of an index on the root. */
    public String keysFromRoot() {
        return keys("", false);
    }

    private String keys(String sampling, boolean withParentless, String... others) {
        return Stream.concat(
                        tokenColumns.stream().map(column -> ancestry.rootAlias() + "." + Quoting.identifier(column)),
                        Stream.of(others))
                .collect(joining(", ", "(SELECT ", " FROM " + ancestry.joined(sampling, withParentless) + ") keys"));
    }
}
