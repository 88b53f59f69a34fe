package io.shardwright.router.scatter;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.schema.HomeOids;
import io.shardwright.router.schema.NodeCatalog;
import io.shardwright.router.schema.NodeCatalog.DataType;
import io.shardwright.router.wire.Field;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How one column of a step travels between nodes and is restored, with its type, modifier and collation.
 *
 * <p>Values travel in binary. Arrays, which cannot be the elements of an array, and types without a binary form travel
 * as text. A description names neither a domain nor a collation, so the first node is asked for those along with its
 * rows.
 */
final class ShippedColumn {
    static final int PROBED_VALUES = 3;
    private static final int TEXT = 25;

    private final Field field;
    private final DataType type;
    private final DataType transport;
    private String declared;
    private String collation = "";

    private ShippedColumn(Field field, DataType type, DataType transport) {
        this.field = field;
        this.type = type;
        this.declared = type.name();
        this.transport = transport;
    }

    /** A column whose values pass from one statement to another on their own node. */
    static ShippedColumn staying(Field field, NodeCatalog home) {
        DataType type = home.type(field.type());
        return type.kind() == 'p' ? travelling(field, home, true) : new ShippedColumn(field, type, type);
    }

    /** @param exactText whether the session's settings let every value pass through text unchanged */
    static ShippedColumn travelling(Field field, NodeCatalog home, boolean exactText) {
        DataType type = home.type(field.type());
        DataType innermost = type.element() == 0 ? type : home.baseType(type.element());
        if (innermost.kind() == 'p' || innermost.name().startsWith("pg_catalog.reg")) {
            throw ShardwrightException.refusal(
                    "column \"" + field.name() + "\" has type " + type.name() + ", which cannot pass between nodes",
                    "Select the values that it is made of, or cast it to text.");
        }
        boolean asText = !type.binary() || type.array() == 0 || type.element() != 0;
        if (asText && !exactText) {
            throw ShardwrightException.refusal(
                    "column \"" + field.name() + "\" passes between nodes as text, which this session's DateStyle or"
                            + " extra_float_digits could change",
                    "Use DateStyle ISO, and extra_float_digits above 0.");
        }
        return new ShippedColumn(field, type, asText ? home.type(TEXT) : type);
    }

    boolean isCollatable() {
        return type.collatable();
    }

    boolean hasOwnCollation() {
        return !collation.isEmpty();
    }

    /** The type in which it travels. */
    DataType transport() {
        return transport;
    }

    /** The value to send, given the column's name in a subquery. */
    String pack(String column) {
        return "CAST(" + column + " AS " + transport.name() + ")";
    }

    /** A select item that restores a value that was sent. */
    String unpack(String value) {
        return "CAST(" + value + " AS " + declared + ")" + collation + " AS " + Quoting.identifier(field.name());
    }

    /** {@link #PROBED_VALUES} expressions of type text, which depend on the column's type and not on its value. */
    String probe(String column) {
        String typeOf = "pg_catalog.pg_typeof(" + column + ")";
        return typeOf + "::pg_catalog.int4::pg_catalog.text, pg_catalog.format_type(" + typeOf + ", " + field.modifier()
                + "), " + (type.collatable() ? "pg_catalog.pg_collation_for(" + column + ")" : "NULL");
    }

    /** Takes the values of {@link #probe}. */
    void learn(List<@Nullable String> probed, HomeOids oids, NodeCatalog home) {
        DataType actual = home.type(oids.toHome(Integer.parseInt(String.valueOf(probed.get(0)))));
        if (actual.base() == 0) {
            declared = String.valueOf(probed.get(1));
        } else if (!actual.notNull()) {
            // A cast to a domain that forbids NULL would fail on the NULLs of an outer join.
            declared = actual.name();
        }
        String name = probed.get(2);
        collation = name == null || name.equals("\"default\"") ? "" : " COLLATE " + name;
    }
}
