package io.shardwright.sql.bind;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.schema.Collation;
import io.shardwright.core.schema.Column;
import io.shardwright.core.text.Quoting;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A column of one {@link Source}. Two mentions of a table have different fields, so fields compare by identity. */
public final class Field {
    /** The index of a system column, such as {@code ctid}. */
    static final int SYSTEM = -1;

    private final Source source;
    private final int index;
    private final String name;
    private final @Nullable Column column;

    Field(Source source, int index, String name, @Nullable Column column) {
        this.source = source;
        this.index = index;
        this.name = name;
        this.column = column;
    }

    public Source source() {
        return source;
    }

    public int index() {
        return index;
    }

    public boolean isSystem() {
        return index == SYSTEM;
    }

    /** Its name after any list of column aliases. */
    public String name() {
        return name;
    }

    /** Its name, qualified by that of its source. */
    public String sql() {
        return Quoting.identifier(source.name()) + "." + Quoting.identifier(name);
    }

    /** A table's column that has this field's type and collation, if they are known. */
    public Optional<Column> column() {
        return Optional.ofNullable(column);
    }

    /** Its type, provided that values of it are equal only when their key values are. */
    public Optional<KeyType> keyType() {
        return column == null
                        || !column.collation().map(Collation::deterministic).orElse(true)
                ? Optional.empty()
                : column.keyType();
    }

    /** Whether values of the two fields that PostgreSQL calls equal have the same key value. */
    public boolean agreesWith(Field other) {
        return keyType().isPresent()
                && other.keyType().isPresent()
                && keyType().get().agreesWith(other.keyType().get());
    }

    @Override
    public String toString() {
        return source.name() + "." + name;
    }
}
