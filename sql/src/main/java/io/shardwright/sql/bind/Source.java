package io.shardwright.sql.bind;

import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Span;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One mention of something that has rows. The binder fills it in; after that it does not change. */
public final class Source implements Input {
    private static final Set<String> SYSTEM_COLUMNS = Set.of("ctid", "tableoid", "xmin", "xmax", "cmin", "cmax");

    /** What gives a source its rows. */
    public enum Kind {
        TABLE,
        VIEW,
        SUBQUERY,
        COMMON_TABLE,
        FUNCTION,
        /** A relation that the schema does not list, such as a system catalog. */
        UNLISTED,
        /** The rows of an earlier step of a plan. */
        STEP,
        /** The row {@code excluded} of ON CONFLICT, or columns that a join computes from both sides. */
        COMPUTED
    }

    private final Kind kind;
    private final Block block;
    private final FromItem item;
    private final String name;
    private final Map<String, Field> systemFields = new HashMap<>();
    final List<Field> fields = new ArrayList<>();
    final List<Reference> references = new ArrayList<>();
    final List<Conjunct> filters = new ArrayList<>();

    @Nullable
    Table table;

    @Nullable
    Block body;

    @Nullable
    CommonTable commonTable;

    boolean open;
    boolean positional;
    boolean renamed;
    int position = -1;
    int nullDepth;

    Source(Kind kind, Block block, FromItem item, String name) {
        this.kind = kind;
        this.block = block;
        this.item = item;
        this.name = name;
    }

    Field addField(String fieldName, @Nullable Column column) {
        Field field = new Field(this, fields.size(), fieldName, column);
        fields.add(field);
        return field;
    }

    @Nullable
    Field systemField(String fieldName) {
        return kind == Kind.TABLE && SYSTEM_COLUMNS.contains(fieldName)
                ? systemFields.computeIfAbsent(fieldName, key -> new Field(this, Field.SYSTEM, key, null))
                : null;
    }

    public Kind kind() {
        return kind;
    }

    public Block block() {
        return block;
    }

    public FromItem item() {
        return item;
    }

    /** The name that qualifies its columns; empty for a subquery without an alias. */
    public String name() {
        return name;
    }

    /** The table or view. */
    public Table table() {
        return Objects.requireNonNull(table);
    }

    /** The query of a view, subquery or common table. */
    public @Nullable Block body() {
        return commonTable != null ? commonTable.body : body;
    }

    public @Nullable CommonTable commonTable() {
        return commonTable;
    }

    /** Its first columns; all of them unless it {@link #isOpen}. */
    public List<Field> fields() {
        return fields;
    }

    /** The field of a table's or view's column. */
    public Field field(String column) {
        return fields.get(table().columnIndex(column));
    }

    /** Whether it may have more columns than are known. */
    public boolean isOpen() {
        return open;
    }

    /** Whether the statement depends on its whole list of columns, as a join's column aliases do. */
    public boolean isPositional() {
        return positional;
    }

    /** Whether the alias of a join gives its columns other names, which mean nothing without that join. */
    public boolean isRenamed() {
        return renamed;
    }

    /** Every use of its columns, in stars and in USING too. */
    public List<Reference> references() {
        return references;
    }

    /** The conditions that mention it, and that its rows must meet to be part of a row of the result. */
    public List<Conjunct> filters() {
        return filters;
    }

    @Override
    public Span span() {
        return item.span();
    }

    @Override
    public List<Source> sources() {
        return List.of(this);
    }

    @Override
    public int nullDepth() {
        return nullDepth;
    }
}
