package io.shardwright.core.schema;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A relation: a table, a view or a sequence.
 *
 * @param parents the table that this is a partition of, or those it inherits from
 * @param partition whether it is a partition, as opposed to an heir
 * @param uniqueIndexes the primary key among them
 * @param hasRules whether it has rewrite rules, besides the one that defines a view
 * @param checks the expressions of its check constraints
 * @param indexCode calls, with no arguments, of the users' functions that its indexes and its partition key use
 * @param view present for views and materialized views
 * @param estimatedRows the planner's estimate, or -1 if there is none
 */
public record Table(
        TableName name,
        Kind kind,
        boolean temporary,
        List<TableName> parents,
        boolean partition,
        List<Column> columns,
        List<UniqueIndex> uniqueIndexes,
        List<Exclusion> exclusions,
        List<ForeignKey> foreignKeys,
        List<Trigger> triggers,
        boolean hasRules,
        RowSecurity rowSecurity,
        List<String> checks,
        List<String> indexCode,
        Optional<View> view,
        String owner,
        long estimatedRows) {
    public Table {
        parents = List.copyOf(parents);
        columns = List.copyOf(columns);
        uniqueIndexes = List.copyOf(uniqueIndexes);
        exclusions = List.copyOf(exclusions);
        foreignKeys = List.copyOf(foreignKeys);
        triggers = List.copyOf(triggers);
        checks = List.copyOf(checks);
        indexCode = List.copyOf(indexCode);
    }

    /** The relation's {@code relkind}. */
    public enum Kind {
        TABLE,
        PARTITIONED,
        VIEW,
        MATERIALIZED_VIEW,
        FOREIGN,
        SEQUENCE
    }

    /**
     * A table's row-level security.
     *
     * @param policyExpressions the {@code USING} and {@code WITH CHECK} expressions of all its policies
     */
    public record RowSecurity(boolean enabled, boolean forced, List<String> policyExpressions) {
        static final RowSecurity NONE = new RowSecurity(false, false, List.of());

        public RowSecurity {
            policyExpressions = List.copyOf(policyExpressions);
        }
    }

    /**
     * What a view selects.
     *
     * @param definition the query, with no semicolon at its end
     */
    public record View(String definition, boolean securityBarrier, boolean securityInvoker, boolean checkOption) {}

    /** Whether it is an ordinary or a partitioned table. */
    public boolean isTable() {
        return kind == Kind.TABLE || kind == Kind.PARTITIONED;
    }

    public Optional<Column> column(String columnName) {
        int index = columnIndex(columnName);
        return index < 0 ? Optional.empty() : Optional.of(columns.get(index));
    }

    /** The zero-based position of a column, or -1. */
    public int columnIndex(String columnName) {
        for (int index = 0; index < columns.size(); index++) {
            if (columns.get(index).name().equals(columnName)) {
                return index;
            }
        }
        return -1;
    }

    public List<String> columnNames() {
        return columns.stream().map(Column::name).toList();
    }

    public Table withColumns(List<Column> others) {
        return with(others, uniqueIndexes);
    }

    public Table withUniqueIndexes(List<UniqueIndex> others) {
        return with(columns, others);
    }

    private Table with(List<Column> otherColumns, List<UniqueIndex> otherIndexes) {
        return new Table(
                name,
                kind,
                temporary,
                parents,
                partition,
                otherColumns,
                otherIndexes,
                exclusions,
                foreignKeys,
                triggers,
                hasRules,
                rowSecurity,
                checks,
                indexCode,
                view,
                owner,
                estimatedRows);
    }

    public Optional<UniqueIndex> primaryKey() {
        return uniqueIndexes.stream().filter(UniqueIndex::primary).findFirst();
    }

    /** The partitioned table that this is a partition of. */
    public Optional<TableName> partitionOf() {
        return partition ? parents.stream().findFirst() : Optional.empty();
    }

    /** Starts an ordinary table with nothing in it. */
    public static Builder builder(TableName name) {
        return new Builder(name);
    }

    /** Builds a table whose facts do not come from PostgreSQL's catalogs. */
    public static final class Builder {
        private final TableName name;
        private final List<TableName> parents = new ArrayList<>();
        private final List<Column> columns = new ArrayList<>();
        private final List<UniqueIndex> uniqueIndexes = new ArrayList<>();
        private final List<ForeignKey> foreignKeys = new ArrayList<>();
        private Kind kind = Kind.TABLE;
        private boolean temporary;
        private long estimatedRows = -1;

        private Builder(TableName name) {
            this.name = name;
        }

        Builder kind(Kind value) {
            kind = value;
            return this;
        }

        Builder temporary() {
            temporary = true;
            return this;
        }

        Builder partitionOf(TableName parent) {
            parents.add(parent);
            return this;
        }

        public Builder column(Column column) {
            columns.add(column);
            return this;
        }

        public Builder column(String columnName, String type) {
            return column(Column.of(columnName, type));
        }

        public Builder primaryKey(String... key) {
            return unique(name.name() + "_pkey", true, key);
        }

        public Builder unique(String... key) {
            return unique(name.name() + "_" + String.join("_", key) + "_key", false, key);
        }

        private Builder unique(String indexName, boolean primary, String... key) {
            return unique(new UniqueIndex(indexName, primary, List.of(key), List.of(), Optional.empty(), false));
        }

        public Builder unique(UniqueIndex index) {
            uniqueIndexes.add(index);
            return this;
        }

        Builder foreignKey(ForeignKey key) {
            foreignKeys.add(key);
            return this;
        }

        public Builder foreignKey(List<String> from, TableName target, List<String> to) {
            String keyName = name.name() + "_" + String.join("_", from) + "_fkey";
            ForeignKey.Action none = ForeignKey.Action.NO_ACTION;
            return foreignKey(new ForeignKey(keyName, from, target, to, none, none, false));
        }

        public Builder estimatedRows(long rows) {
            estimatedRows = rows;
            return this;
        }

        public Table build() {
            return new Table(
                    name,
                    kind,
                    temporary,
                    parents,
                    !parents.isEmpty(),
                    columns,
                    uniqueIndexes,
                    List.of(),
                    foreignKeys,
                    List.of(),
                    false,
                    RowSecurity.NONE,
                    List.of(),
                    List.of(),
                    Optional.empty(),
                    "",
                    estimatedRows);
        }
    }
}
